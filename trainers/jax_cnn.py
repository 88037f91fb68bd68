"""Train one small CNN on MNIST with Flax NNX, over all chips of a TPU slice or any other devices."""

from flax import nnx

from trainers.data import MNIST, load, synthetic
from trainers.flags import training_flags
from trainers.jax_cluster import connect
from trainers.jax_loop import fit


def cnn(rngs: nnx.Rngs) -> nnx.Sequential:
    return nnx.Sequential(
        lambda images: images[..., None],  # One channel.
        nnx.Conv(1, 32, kernel_size=(3, 3), rngs=rngs),
        nnx.relu,
        lambda maps: nnx.avg_pool(maps, window_shape=(2, 2), strides=(2, 2)),
        lambda maps: maps.reshape(len(maps), -1),
        nnx.Linear(14 * 14 * 32, 128, rngs=rngs),
        nnx.relu,
        nnx.Linear(128, 10, rngs=rngs),
    )


def main() -> None:
    args = training_flags(__doc__, epochs=5, batch_size=128, lr=1e-3).parse_args()
    train, test = synthetic() if args.synthetic else load(MNIST, args.data_dir)
    mesh = connect()
    fit(cnn(nnx.Rngs(args.seed)), train, test, mesh, args)


if __name__ == "__main__":
    main()
