import shutil

import pytest

torch = pytest.importorskip("torch")

from trainers.torch_checkpoint import save  # noqa: E402

CHECKPOINT = "run-1/checkpoint.pt"


@pytest.fixture(scope="module")
def two_nodes(torch_job, tmp_path_factory):
    """The metrics and the shared checkpoint folder of an unbroken run."""
    shared = tmp_path_factory.mktemp("shared")
    return torch_job("--synthetic", checkpoints=[shared, shared]), shared


def test_nodes_train_the_model_that_one_process_trains(torch_job, two_nodes, tmp_path):
    ranks, shared = two_nodes
    [alone] = torch_job("--synthetic", checkpoints=[tmp_path])

    assert [(r["rank"], r["processes"]) for r in ranks] == [(0, 2), (1, 2)]
    assert len({r["param_digest"] for r in ranks}) == 1
    torch.testing.assert_close(torch.load(shared / CHECKPOINT)["model"], torch.load(tmp_path / CHECKPOINT)["model"])
    assert ranks[0]["test_loss"] == pytest.approx(alone["test_loss"], rel=1e-4)
    assert 0.9 < ranks[0]["test_accuracy"] <= 1


def test_resumes_from_the_newest_checkpoint_on_any_node(torch_job, two_nodes, tmp_path):
    unbroken, _ = two_nodes
    empty, kept = tmp_path / "empty", tmp_path / "kept"
    # Two ranks on one node stop early. They come back on two nodes, and rank 0 is not where it was.
    torch_job("--synthetic", "--epochs=1", checkpoints=[kept], processes=2)
    ranks = torch_job("--synthetic", checkpoints=[empty, kept])

    assert ranks == [line | {"resumed_epochs": 1} for line in unbroken]
    assert torch.load(empty / CHECKPOINT)["epoch"] == 3


def test_refuses_a_checkpoint_trained_with_other_flags(torch_job, two_nodes, tmp_path):
    shutil.copytree(two_nodes[1], tmp_path, dirs_exist_ok=True)

    with pytest.raises(ChildProcessError, match=r"was trained with .*'lr': 0\.01"):
        torch_job("--synthetic", "--lr=0.5", checkpoints=[tmp_path])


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
