import shutil

import pytest

from tests.support.local_runs import watch
from tests.support.projects import REPOSITORY, SPEC

torch = pytest.importorskip("torch")

from trainers.torch_checkpoint import save  # noqa: E402

CHECKPOINT = "run-1/checkpoint.pt"
FLAGS = ("--synthetic", "--checkpoint-dir=/checkpoints")
KEPT = ["volumes={/checkpoints: {pvc: checkpoints}}", "env.SPECC_RUN=run-1"]


@pytest.fixture(scope="module")
def two_nodes(train, tmp_path_factory):
    """The metrics and the checkpoint folder of an unbroken run."""
    shared = tmp_path_factory.mktemp("shared")
    return train("torch-ddp", *FLAGS, overrides=KEPT, volumes={"/checkpoints": shared}), shared


@pytest.fixture
def copy(project):
    """A project with its own copy of the trainers."""
    shutil.copytree(REPOSITORY / "trainers", project.root / "trainers")
    return project


def test_nodes_train_the_model_that_one_process_trains(train, two_nodes, tmp_path):
    ranks, shared = two_nodes
    [alone] = train("torch-ddp", *FLAGS, nodes=1, overrides=KEPT, volumes={"/checkpoints": tmp_path})

    assert [(r["rank"], r["processes"]) for r in ranks] == [(0, 2), (1, 2)]
    assert len({r["param_digest"] for r in ranks}) == 1
    torch.testing.assert_close(torch.load(shared / CHECKPOINT)["model"], torch.load(tmp_path / CHECKPOINT)["model"])
    assert ranks[0]["test_loss"] == pytest.approx(alone["test_loss"], rel=1e-4)
    assert 0.9 < ranks[0]["test_accuracy"] <= 1


def test_without_the_gradient_exchange_the_ranks_differ(train, copy):
    program = copy.root / "trainers/torch_ddp.py"
    program.write_text(program.read_text().replace("DistributedDataParallel(model)", "model"))
    shutil.copytree(REPOSITORY / "specs/torch-ddp", copy.root / "specs/torch-ddp")

    ranks = train("torch-ddp", "--synthetic", root=copy.root)

    assert len({r["param_digest"] for r in ranks}) == 2


def test_a_killed_rank_is_retried_and_resumes_from_the_checkpoint_on_any_node(copy, two_nodes):
    spec = """
        framework: torch
        nodes: 2
        script: doomed
        args: [--synthetic]
        retries: 1
        volumes: {/disks: {host_path: /mnt/disks}}
        env:
          DISKS: /disks
          ATTEMPT: {field: "metadata.annotations['jobset.sigs.k8s.io/restart-attempt']"}
    """
    # Each node has its own disk, and the ranks come back on each other's. An epoch has 38 steps.
    doomed = """
        import itertools, os, signal, sys
        from torch.optim.optimizer import register_optimizer_step_post_hook
        from trainers.torch_ddp import main

        rank, attempt, steps = int(os.environ["RANK"]), int(os.environ["ATTEMPT"]), itertools.count()

        def die(*ignored):
            if (rank, attempt, next(steps)) == (1, 0, 50):
                os.kill(os.getpid(), signal.SIGKILL)

        register_optimizer_step_post_hook(die)
        sys.argv.append(f"--checkpoint-dir={os.environ['DISKS']}/{(rank + attempt) % 2}")
        main()
    """
    copy.write({SPEC: spec, "doomed.py": doomed, "disks/.keep": ""})

    run = watch(SPEC, volumes={"/disks": "disks"})

    assert run.reports == [line | {"resumed_epochs": 1} for line in two_nodes[0]]
    assert run.result.attempts == 2
    saved = sorted(copy.root.glob("disks/*/demo-*/checkpoint.pt"))
    assert [torch.load(path)["epoch"] for path in saved] == [1, 3]


def test_refuses_a_checkpoint_trained_with_other_flags(two_nodes, tmp_path):
    shutil.copytree(two_nodes[1], tmp_path, dirs_exist_ok=True)

    spec, volumes = REPOSITORY / "specs/torch-ddp", {"/checkpoints": tmp_path}
    run = watch(spec, nodes=1, args=[*FLAGS, "--lr=0.5"], overrides=KEPT, volumes=volumes)

    assert not run.result.ok
    assert "was trained with {'batch_size': 64, 'lr': 0.01" in run.output


def test_an_interrupted_save_keeps_the_last_checkpoint(tmp_path, monkeypatch):
    def write_half(state, file):
        file.write(b"half")
        raise OSError("disk full")

    path = tmp_path / CHECKPOINT
    save({"epoch": 1}, path)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk full"):
        patch.setattr(torch, "save", write_half)
        save({"epoch": 2}, path)
    assert torch.load(path) == {"epoch": 1}

    save({"epoch": 2}, path)
    assert torch.load(path) == {"epoch": 2}
    assert list(path.parent.iterdir()) == [path]
