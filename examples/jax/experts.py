"""A rematerialised mixture of experts with top-2 routing, under AdamW: data and expert parallel."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from common import Example, Tree, make_mesh
from jax.sharding import PartitionSpec as P

GROUPS, TOKENS, WIDTH, HIDDEN, EXPERTS, CHOICES, CAPACITY = 8, 8, 8, 16, 4, 2, 5


def route(chances: jax.Array) -> jax.Array:
    """Weights by group, token, expert and slot. A token that finds its expert full is dropped."""
    weights, chosen = jax.lax.top_k(chances, CHOICES)
    wants = jax.nn.one_hot(chosen, EXPERTS, dtype=jnp.int32).reshape(GROUPS, -1, EXPERTS)
    slots = jax.nn.one_hot(jnp.cumsum(wants, axis=1) * wants - 1, CAPACITY)
    slots = slots.reshape(GROUPS, TOKENS, CHOICES, EXPERTS, CAPACITY)
    return (weights[..., None, None] * slots).sum(axis=2)


class Experts(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        init = nn.initializers.lecun_normal(batch_axis=(0,))
        up = self.param("up", init, (EXPERTS, WIDTH, HIDDEN))
        down = self.param("down", init, (EXPERTS, HIDDEN, WIDTH))
        chances = nn.softmax(nn.Dense(EXPERTS, use_bias=False, name="router")(x))
        combine = route(chances)
        dispatch = (combine > 0).astype(x.dtype)

        # Going from the tokens' sharding to the experts', and back, takes an all-to-all each way.
        by_token, by_expert = P(("data", "expert")), P("data", "expert")
        y = jax.lax.with_sharding_constraint(jnp.einsum("gtec,gtw->gecw", dispatch, x), by_token)
        y = jax.lax.with_sharding_constraint(y, by_expert)
        y = jnp.einsum("gech,ehw->gecw", nn.silu(jnp.einsum("gecw,ewh->gech", y, up)), down)
        y = jax.lax.with_sharding_constraint(y, by_expert)
        y = jax.lax.with_sharding_constraint(y, by_token)

        imbalance = (chances.mean(axis=1) * dispatch.sum(axis=3).mean(axis=1)).mean()
        return x + jnp.einsum("gtec,gecw->gtw", combine, y), imbalance


def loss(params: Tree, extra: None, batch: Tree) -> tuple[jax.Array, None]:
    y, imbalance = jax.checkpoint(Experts().apply)(params, batch["x"])
    return optax.l2_loss(y, batch["y"]).mean() + 0.1 * imbalance, extra


def example() -> Example:
    mesh = make_mesh(data=2, expert=4)
    x, y = jax.random.normal(jax.random.key(0), (2, GROUPS, TOKENS, WIDTH))
    with jax.set_mesh(mesh):
        params = jax.jit(Experts().init)(jax.random.key(1), x)
    schedule = optax.warmup_cosine_decay_schedule(0.0, 1e-2, 2, 100)
    return Example(
        mesh=mesh,
        loss=loss,
        optimizer=optax.chain(optax.clip_by_global_norm(0.1), optax.adamw(schedule)),
        params=params,
        extra=None,
        batch={"x": x, "y": y},
        batch_spec=P(("data", "expert")),
        specs={"up": P("expert"), "down": P("expert")},
    )
