import json
import shutil

import pytest

from tests.support.local_runs import private_network, require
from tests.support.projects import REPOSITORY, run_specc


def train(*options):
    require("mpi4py", "numpy")
    if not shutil.which("mpirun"):
        pytest.skip("needs Open MPI")
    done = run_specc("run", REPOSITORY / "specs/mpi", *options, "--", "--synthetic", "--epochs=1", **private_network())
    assert done.returncode == 0, done.stdout + done.stderr
    lines = (line.partition(" | ") for line in done.stdout.splitlines())
    return {prefix: json.loads(text) for prefix, _, text in lines if text.startswith("{")}


def test_ranks_train_the_model_that_one_process_trains():
    alone, ranks = train("--nodes=1", "--set=processes=1"), train()

    assert list(alone) == ["rank-0"]
    assert {name: (r["rank"], r["processes"]) for name, r in ranks.items()} == {f"rank-{n}": (n, 4) for n in range(4)}
    assert len({r["param_digest"] for r in ranks.values()}) == 1
    assert ranks["rank-0"]["param_norm"] == pytest.approx(alone["rank-0"]["param_norm"], rel=1e-6)
    assert ranks["rank-0"]["test_accuracy"] > 0.9
