import os
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from specc import UsageError

UNSEEN_IMPORT = "import importlib; print(importlib.import_module('sec' + 'ond').VALUE)"


@pytest.fixture
def bare(project):
    """An environment with nothing installed: its Python and its site-packages."""
    folder = project.root / ".venv"
    venv.create(folder, symlinks=True)
    return folder / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": folder}))


def test_a_module_that_was_not_shipped_is_missing_even_if_the_checkout_is_installed(run, project, bare, monkeypatch):
    python, packages = bare
    project.write({"second.py": "VALUE = 'shipped'"})
    (packages / "editable.pth").write_text(f"{project.root}\n")
    monkeypatch.setenv("PYTHONPATH", str(project.root))

    assert "No module named 'second'" in run({}, UNSEEN_IMPORT, python=python).output
    assert run({"files": ["second.py"]}, UNSEEN_IMPORT, python=python).lines == [("node-0", "shipped")]


def test_the_chosen_python_keeps_its_packages_and_its_sitecustomize(run, bare):
    python, packages = bare
    (packages / "second.py").write_text("VALUE = 'installed'")
    (packages / "sitecustomize.py").write_text("import os; os.environ['OWN'] = 'ran'")
    if (Path(os.__file__).parent / "sitecustomize.py").exists():
        (packages / "first.pth").write_text(f"import sys; sys.path.insert(1, {str(packages)!r})\n")

    done = run({}, f"{UNSEEN_IMPORT}; import os; print(os.environ['OWN'])", python=python)

    assert done.lines == [("node-0", "installed"), ("node-0", "ran")]


def test_packages_leave_the_users_environment_alone(run, project, monkeypatch):
    wheel = project.root / "second-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("second.py", "VALUE = 'from pip'")
        archive.writestr("second-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: second\nVersion: 1\n")
        archive.writestr("second-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("second-1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_TARGET", str(project.root / "target"))

    done = run({"packages": [f"second @ {wheel.as_uri()}"]}, UNSEEN_IMPORT)

    assert done.lines[-1] == ("node-0", "from pip")
    assert "No module named 'second'" in run({}, UNSEEN_IMPORT).output
    assert not (project.root / "target").exists()


def test_the_shells_variables_do_not_reach_the_pod(run, monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "mine")

    env = run().reports[0]["env"]

    assert "WANDB_PROJECT" not in env
    assert env["HOME"] == os.environ["HOME"]


def test_a_missing_starter_is_named(run, bare, monkeypatch):
    monkeypatch.setenv("PATH", str(bare[0].parent))

    with pytest.raises(UsageError, match="torchrun was not found: install torch"):
        run({"framework": "torch"}, python=bare[0])
    with pytest.raises(UsageError, match="mpirun was not found: install Open MPI"):
        run({"framework": "mpi"}, python=bare[0])
    with pytest.raises(UsageError, match="tune was not found: install torchtune"):
        run({"framework": "torchtune", "script": None, "runtime": "torchtune-qwen2.5-1.5b"}, python=bare[0])


def test_other_containers_are_left_out_with_a_note(run):
    done = run({"patch": {"pod": {"initContainers": [{"name": "setup", "image": "busybox:1", "command": ["false"]}]}}})

    assert done.result.ok
    assert done.notes[1:] == ["not starting setup: only the training container runs here"]
