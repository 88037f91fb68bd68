"""Train one MLP on MNIST with Flax NNX, over all devices of all nodes."""

from flax import nnx

from trainers.data import MNIST, load, synthetic
from trainers.flags import training_flags
from trainers.jax_cluster import connect
from trainers.jax_loop import fit


def mlp(rngs: nnx.Rngs) -> nnx.Sequential:
    return nnx.Sequential(
        lambda images: images.reshape(len(images), -1),
        nnx.Linear(28 * 28, 128, rngs=rngs),
        nnx.relu,
        nnx.Linear(128, 128, rngs=rngs),
        nnx.relu,
        nnx.Linear(128, 10, rngs=rngs),
    )


def main() -> None:
    args = training_flags(__doc__, epochs=5, batch_size=128, lr=1e-3).parse_args()
    train, test = synthetic() if args.synthetic else load(MNIST, args.data_dir)
    mesh = connect()
    fit(mlp(nnx.Rngs(args.seed)), train, test, mesh, args)


if __name__ == "__main__":
    main()
