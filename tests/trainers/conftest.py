import pytest

from tests.support.local_runs import require, watch
from tests.support.projects import REPOSITORY


@pytest.fixture(scope="session")
def train():
    """Runs an example's spec as `specc run` does, and returns each rank's metrics."""

    def run(example, *args, root=REPOSITORY, **options):
        require(*(("jax", "flax", "optax") if example.startswith("jax") else ("torch", "numpy")))
        return watch(root / "specs" / example, args=args, **options).reports

    return run
