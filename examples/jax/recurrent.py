"""An LSTM over padded sequences, under RMSProp with clipping: data parallel, and its units cut."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from common import Example, Tree, make_mesh
from jax.sharding import PartitionSpec as P

BATCH, LENGTH, VOCABULARY, WIDTH = 8, 6, 16, 8


class Recurrent(nn.Module):
    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        x = nn.RNN(nn.OptimizedLSTMCell(WIDTH))(nn.Embed(VOCABULARY, WIDTH)(tokens))
        return nn.Dense(VOCABULARY)(x)


def loss(params: Tree, extra: None, batch: Tree) -> tuple[jax.Array, None]:
    tokens = batch["tokens"]
    logits = Recurrent().apply(params, tokens[:, :-1])
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:])
    return losses.mean(where=jnp.arange(LENGTH) < batch["lengths"][:, None]), extra


def example() -> Example:
    tokens = jax.random.randint(jax.random.key(0), (BATCH, LENGTH + 1), 0, VOCABULARY)
    lengths = jax.random.randint(jax.random.key(1), (BATCH,), 2, LENGTH + 1)
    return Example(
        mesh=make_mesh(data=4, model=2),
        loss=loss,
        optimizer=optax.chain(optax.clip(0.1), optax.rmsprop(1e-2)),
        params=jax.jit(Recurrent().init)(jax.random.key(2), tokens[:, :-1]),
        extra=None,
        batch={"tokens": tokens, "lengths": lengths},
        batch_spec=P("data"),
        specs={"kernel": P(None, "model")},
    )
