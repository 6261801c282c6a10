"""A residual convolutional net with batch norm and pooling, under momentum: data and channels."""

import flax.linen as nn
import jax
import optax
from common import Example, Tree, make_mesh
from jax.sharding import PartitionSpec as P

BATCH, SIDE, CHANNELS, CLASSES = 8, 8, 8, 10


class ConvNet(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = nn.Conv(CHANNELS, (3, 3), use_bias=False, name="stem")(x)
        x = nn.relu(nn.BatchNorm(use_running_average=False)(x))
        x = nn.max_pool(x, (3, 3), strides=(2, 2), padding="SAME")
        y = nn.Conv(CHANNELS, (3, 3), use_bias=False, name="residual")(x)
        x = nn.relu(x + nn.BatchNorm(use_running_average=False)(y))
        x = nn.avg_pool(x, (2, 2), strides=(2, 2))
        return nn.Dense(CLASSES)(x.reshape(BATCH, -1))


def loss(params: Tree, statistics: Tree, batch: Tree) -> tuple[jax.Array, Tree]:
    variables = {"params": params, **statistics}
    logits, statistics = ConvNet().apply(variables, batch["images"], mutable="batch_stats")
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, batch["labels"])
    return losses.mean(), statistics


def example() -> Example:
    images = jax.random.normal(jax.random.key(0), (BATCH, SIDE, SIDE, 3))
    labels = jax.random.randint(jax.random.key(1), (BATCH,), 0, CLASSES)
    variables = jax.jit(ConvNet().init)(jax.random.key(2), images)
    return Example(
        mesh=make_mesh(data=4, model=2),
        loss=loss,
        optimizer=optax.sgd(0.05, momentum=0.9, nesterov=True),
        params=variables["params"],
        extra={"batch_stats": variables["batch_stats"]},
        batch={"images": images, "labels": labels},
        batch_spec=P("data"),
        specs={
            "stem/kernel": P(None, None, None, "model"),
            "residual/kernel": P(None, None, "model"),
        },
    )
