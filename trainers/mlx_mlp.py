"""Train one MLP on MNIST with MLX, averaging the gradients over MPI. Start it with mpirun."""

import os
from ctypes.util import find_library

import mlx.core as mx
import numpy as np
from mlx import nn, optimizers
from mlx.utils import tree_flatten

from trainers.data import MNIST, load, synthetic
from trainers.flags import training_flags
from trainers.report import fingerprint, log, log_metrics


def main() -> None:
    args = training_flags(__doc__, epochs=3, batch_size=128, lr=1e-3).parse_args()
    train, test = synthetic() if args.synthetic else load(MNIST, args.data_dir)
    # MLX looks for libmpi.so, a name that only Open MPI's development package has.
    os.environ.setdefault("MLX_MPI_LIBNAME", find_library("mpi") or "libmpi.so")
    # Unless it is strict, MLX answers a missing MPI library with a group of one, and each rank trains alone.
    world = mx.distributed.init(backend="mpi", strict="OMPI_COMM_WORLD_SIZE" in os.environ)
    mx.random.seed(args.seed)
    model = nn.Sequential(nn.Linear(28 * 28, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = optimizers.Adam(learning_rate=args.lr)

    def loss_of(images: mx.array, labels: mx.array, batch_size: int) -> mx.array:
        """Scaled so that its average over the ranks is the batch's mean, even if their shares differ."""
        return nn.losses.cross_entropy(model(images), labels, reduction="sum") * world.size() / batch_size

    step = nn.value_and_grad(model, loss_of)
    rng = np.random.default_rng(args.seed)
    for epoch in range(1, args.epochs + 1):
        order, total = rng.permutation(len(train.labels)), mx.array(0.0)
        for start in range(0, len(order), args.batch_size):
            batch = order[start : start + args.batch_size]
            own = batch[world.rank() :: world.size()]
            images, labels = mx.array(train.images[own].reshape(-1, 28 * 28)), mx.array(train.labels[own])
            loss, gradients = step(images, labels, len(batch))
            optimizer.update(model, nn.average_gradients(gradients, world))
            total += loss * len(batch)
            mx.eval(model.parameters(), optimizer.state, total)
        mean = mx.distributed.all_sum(total, group=world, stream=mx.cpu).item() / (len(order) * world.size())
        if world.rank() == 0:
            log(f"epoch {epoch}/{args.epochs}: loss {mean:.4f}")

    predicted = np.array(model(mx.array(test.images.reshape(-1, 28 * 28))).argmax(axis=1))
    log_metrics(
        rank=world.rank(),
        processes=world.size(),
        test_accuracy=float((predicted == test.labels).mean()),
        **fingerprint(np.array(value) for _, value in tree_flatten(model.parameters())),
    )


if __name__ == "__main__":
    main()
