"""Train one softmax classifier on MNIST with NumPy, adding up the gradients with MPI. Start it with mpirun."""

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from trainers.data import MNIST, load, synthetic
from trainers.flags import training_flags
from trainers.report import fingerprint, log, log_metrics


def features(images: NDArray[np.float32]) -> NDArray[np.float64]:
    """The pixels, and a one for the bias."""
    return np.column_stack([images.reshape(-1, 28 * 28), np.ones(len(images))])


def main() -> None:
    args = training_flags(__doc__, epochs=5, batch_size=128, lr=0.2).parse_args()
    train, test = synthetic() if args.synthetic else load(MNIST, args.data_dir)
    world = MPI.COMM_WORLD
    weights = np.zeros((28 * 28 + 1, 10))

    # The same seed gives every rank the same order, from which it takes its own rows.
    rng = np.random.default_rng(args.seed)
    for epoch in range(1, args.epochs + 1):
        order, loss = rng.permutation(len(train.labels)), 0.0
        for start in range(0, len(order), args.batch_size):
            batch = order[start : start + args.batch_size]
            own = batch[world.rank :: world.size]
            inputs, wanted = features(train.images[own]), np.eye(10)[train.labels[own]]
            logits = inputs @ weights
            log_chances = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
            loss -= (wanted * log_chances).sum()
            gradient = inputs.T @ (np.exp(log_chances) - wanted)
            world.Allreduce(MPI.IN_PLACE, gradient)
            weights -= args.lr * gradient / len(batch)
        loss = world.allreduce(loss) / len(order)
        if world.rank == 0:
            log(f"epoch {epoch}/{args.epochs}: loss {loss:.4f}")

    accuracy = ((features(test.images) @ weights).argmax(axis=1) == test.labels).mean()
    log_metrics(rank=world.rank, processes=world.size, test_accuracy=float(accuracy), **fingerprint([weights]))


if __name__ == "__main__":
    main()
