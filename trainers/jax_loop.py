"""Data-parallel training of a Flax NNX classifier.

Parameters are replicated on every device and each batch is split among them. The loss is the mean over
the whole batch, so the compiler adds the all-reduce that averages the gradients.
"""

from argparse import Namespace
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.typing import NDArray

from trainers.data import Split
from trainers.report import fingerprint, log, log_metrics


class Batch(NamedTuple):
    images: jax.Array
    labels: jax.Array
    real: jax.Array  # False in the rows that are padding.


def batches(split: Split, order: NDArray[np.intp], size: int, mesh: Mesh) -> Iterator[Batch]:
    """Yield global batches of `size` examples, of which each device holds only its own rows.

    Devices need equal shares, so 128 examples on 3 devices are padded to 129 rows. The last batch is padded
    to the same shape, which saves compiling again. Padding counts in neither gradients nor metrics.
    """
    rows = size + -size % mesh.size
    by_row = NamedSharding(mesh, PartitionSpec("data"))

    def shard(array: NDArray[np.generic]) -> jax.Array:
        return jax.make_array_from_callback(array.shape, by_row, lambda index: array[index])

    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        padded = np.resize(chosen, rows)
        real = np.arange(rows) < len(chosen)
        yield Batch(shard(split.images[padded]), shard(split.labels[padded]), shard(real))


def score(model: nnx.Sequential, batch: Batch) -> tuple[jax.Array, jax.Array]:
    """Return the batch's mean loss, and its sums of loss and of right answers."""
    logits = model(batch.images)
    loss = optax.softmax_cross_entropy_with_integer_labels(logits, batch.labels).sum(where=batch.real)
    right = (logits.argmax(axis=-1) == batch.labels).sum(where=batch.real)
    return loss / batch.real.sum(), jnp.stack([loss, right])


@nnx.jit
def train_step(
    model: nnx.Sequential, optimizer: nnx.Optimizer[nnx.Sequential], batch: Batch, sums: jax.Array
) -> jax.Array:
    gradients, batch_sums = nnx.grad(score, has_aux=True)(model, batch)
    optimizer.update(model, gradients)
    return jnp.add(sums, batch_sums)


@nnx.jit
def test_step(model: nnx.Sequential, batch: Batch, sums: jax.Array) -> jax.Array:
    return sums + score(model, batch)[1]


def paced(result: jax.Array) -> jax.Array:
    """Wait for a step on the CPU, where a long queue of steps can deadlock the all-reduce."""
    return result.block_until_ready() if jax.default_backend() == "cpu" else result


def fit(model: nnx.Sequential, train: Split, test: Split, mesh: Mesh, args: Namespace) -> None:
    """Train with Adam, test, and print this rank's metrics. Every process must call it alike."""
    optimizer = nnx.Optimizer(model, optax.adam(args.lr), wrt=nnx.Param)
    replicated = NamedSharding(mesh, PartitionSpec())
    nnx.update((model, optimizer), jax.device_put(nnx.state((model, optimizer)), replicated))
    # Sums stay on the devices until an epoch ends, so that no accelerator waits for the host.
    zeros = jax.device_put(np.zeros(2, np.float32), replicated)

    # The same seed gives every process the same order, from which it takes its own rows.
    rng = np.random.default_rng(args.seed)
    for epoch in range(1, args.epochs + 1):
        sums = zeros
        for batch in batches(train, rng.permutation(len(train.labels)), args.batch_size, mesh):
            sums = paced(train_step(model, optimizer, batch, sums))
        loss, accuracy = np.asarray(sums) / len(train.labels)
        if jax.process_index() == 0:
            log(f"epoch {epoch}/{args.epochs}: loss {loss:.4f}, accuracy {accuracy:.4f}")

    sums = zeros
    for batch in batches(test, np.arange(len(test.labels)), args.batch_size, mesh):
        sums = paced(test_step(model, batch, sums))
    loss, accuracy = np.asarray(sums) / len(test.labels)
    log_metrics(
        rank=jax.process_index(),
        processes=jax.process_count(),
        devices=mesh.size,
        test_loss=float(loss),
        test_accuracy=float(accuracy),
        **fingerprint(leaf.addressable_data(0) for leaf in jax.tree.leaves(nnx.state(model, nnx.Param))),
    )
