"""A decoder with dropout, scanned and rematerialised, under Adam: FSDP and tensor parallel."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from common import Example, Tree, make_mesh
from jax.sharding import PartitionSpec as P

BATCH, LENGTH, VOCABULARY, WIDTH, HEADS, LAYERS = 8, 8, 16, 8, 2, 2


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array, _: None) -> tuple[jax.Array, None]:
        x = jax.lax.with_sharding_constraint(x, P("fsdp"))
        project = nn.DenseGeneral((3, HEADS, WIDTH // HEADS), use_bias=False, name="qkv")
        q, k, v = jnp.unstack(project(nn.LayerNorm(use_bias=False)(x)), axis=2)
        heads = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x += nn.DenseGeneral(WIDTH, axis=(2, 3), use_bias=False, name="out")(heads)
        hidden = nn.relu(nn.Dense(2 * WIDTH, use_bias=False, name="up")(x))
        y = nn.Dense(WIDTH, use_bias=False, name="down")(hidden)
        return x + nn.Dropout(0.1, deterministic=False)(y), None


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        embed = nn.Embed(VOCABULARY, WIDTH)
        blocks = nn.scan(
            nn.remat(Block, prevent_cse=False),
            variable_axes={"params": 0},
            split_rngs={"params": True, "dropout": True},
            length=LAYERS,
        )
        x, _ = blocks(name="blocks")(embed(tokens), None)
        return embed.attend(x)


def loss(params: Tree, key: jax.Array, tokens: jax.Array) -> tuple[jax.Array, jax.Array]:
    key, dropout = jax.random.split(key)
    logits = Transformer().apply(params, tokens[:, :-1], rngs={"dropout": dropout})
    return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean(), key


def example() -> Example:
    mesh = make_mesh(fsdp=4, tensor=2)
    tokens = jax.random.randint(jax.random.key(0), (BATCH, LENGTH + 1), 0, VOCABULARY)
    with jax.set_mesh(mesh):
        params = jax.jit(Transformer().init)(jax.random.key(1), tokens[:, :-1])
    return Example(
        mesh=mesh,
        loss=loss,
        optimizer=optax.adam(1e-2),
        params=params,
        extra=jax.random.PRNGKey(2),
        batch=tokens,
        batch_spec=P("fsdp"),
        specs={
            "embedding": P("tensor", "fsdp"),
            "qkv/kernel": P(None, "fsdp", None, "tensor"),
            "out/kernel": P(None, "tensor", None, "fsdp"),
            "up/kernel": P(None, "fsdp", "tensor"),
            "down/kernel": P(None, "tensor", "fsdp"),
        },
    )
