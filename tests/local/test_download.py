"""The real huggingface_hub, kept offline, with a cache that the test fills."""

import pytest

from tests.support.local_runs import require

KEYS = {"model": "hf://team/tiny", "args": ["/workspace/model/config.json"], "nodes": 2}
COMMIT = "a" * 40


@pytest.fixture(autouse=True)
def hub(project, monkeypatch):
    require("huggingface_hub")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(project.root / "hub"))
    monkeypatch.setenv("HF_HOME", str(project.root / "hub"))


def test_the_model_is_there_before_training_and_the_cache_stays_as_it_was(run, project):
    cached = f"hub/models--team--tiny/snapshots/{COMMIT}/config.json"
    project.write({"hub/models--team--tiny/refs/main": COMMIT, cached: "start", "kept/.keep": ""})

    done = run(KEYS, "import sys; open(sys.argv[1], 'a').write('+')", volumes={"/workspace": "kept"})

    assert done.result.ok, done.output
    assert (project.root / "kept/model/config.json").read_text() == "start++"
    assert (project.root / cached).read_text() == "start"


def test_a_failed_download_fails_the_job_before_training(run):
    done = run(KEYS)

    assert done.result.failure == "model-initializer exited with status 1"
    assert {node for node, _ in done.lines} == {"model-initializer"}
    assert "cannot fetch hf://team/tiny; pass --volume /workspace/model=FOLDER" in done.output
