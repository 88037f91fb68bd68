"""Boost one set of trees on Fashion-MNIST, with the rows split among the nodes. An epoch is one round."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager

import xgboost
from xgboost import collective
from xgboost.tracker import RabitTracker

from trainers.data import FASHION_MNIST, load, synthetic
from trainers.flags import training_flags
from trainers.report import log_metrics


@contextmanager
def connected() -> Iterator[None]:
    """Trainer only says where the tracker will be. The first node has to start it."""
    workers = int(os.environ.get("DMLC_NUM_WORKER", "1"))
    if workers == 1:
        yield
        return
    host, port, task = os.environ["DMLC_TRACKER_URI"], int(os.environ["DMLC_TRACKER_PORT"]), os.environ["DMLC_TASK_ID"]
    tracker = RabitTracker(n_workers=workers, host_ip=host, port=port, sortby="task") if task == "0" else None
    if tracker:
        tracker.start()
    # The first node may be the last to start, so the others keep trying.
    with collective.CommunicatorContext(
        dmlc_tracker_uri=host, dmlc_tracker_port=port, dmlc_task_id=task, dmlc_retry=12
    ):
        yield
    if tracker:
        tracker.wait_for()


def main() -> None:
    args = training_flags(__doc__, epochs=10, batch_size=None, lr=0.3).parse_args()
    train, test = synthetic() if args.synthetic else load(FASHION_MNIST, args.data_dir)
    settings = {"objective": "multi:softmax", "num_class": 10, "eta": args.lr, "seed": args.seed, "max_bin": 32}
    with connected():
        rank, workers = collective.get_rank(), collective.get_world_size()
        # Inside the context, so that all nodes agree on the bins.
        own = xgboost.QuantileDMatrix(
            train.images[rank::workers].reshape(-1, 28 * 28), train.labels[rank::workers], max_bin=settings["max_bin"]
        )
        booster = xgboost.train(settings, own, args.epochs, evals=[(own, "train")])
    predicted = booster.inplace_predict(test.images.reshape(-1, 28 * 28))
    log_metrics(
        rank=rank,
        processes=workers,
        test_accuracy=float((predicted == test.labels).mean()),
        param_digest=hashlib.sha256(booster.save_raw()).hexdigest()[:16],
    )


if __name__ == "__main__":
    main()
