"""The same sources give the same bytes, wherever and however they are rendered."""

import pytest

import specc
from tests.support.projects import Project, run_specc
from tests.support.trees import contents

FILES = {
    "specc.yaml": "vars: {opt: {z: 1, a: 2}}\ndefaults:\n  rerun: spec-change\n  labels: {z: a, a: z}\n",
    "train.py": "import lib.zeta, lib.alpha\n\nprint('naïve ☃')\n",
    "lib/zeta.py": "from . import alpha\n",
    "lib/alpha.py": "def main(**given):\n\tpass\n",
    "conf/I.txt": "one\ntwo\n",
    "conf/i.txt": "three\n",
    "conf/é.txt": "four\n",
    "run.sh": "#!/bin/sh\necho $$\n",
    "specs/_base.yaml": "framework: torch\nscript: train\nfiles: [conf/*, run.sh]\nenv:\n  NOTE: |\n    é\n    ü\n",
    "specs/sweep.yaml": "extends: _base.yaml\nvars: {b: 1, a: 2}\nmatrix:\n  lr: [0.1, 1e-3]\n  id: [I, ü]\n"
    "args: {lr: '{{ lr }}', opt: '{{ opt | to_json }}', day: 2026-01-02}\n",
    "specs/a/trainjob.yaml": "framework: jax\nscript: lib.alpha:main\naccelerator: v5e-8\nnamespace: b\n"
    "compute_class: {name: tpu, create: true}\nargs: {z: {b: 1, a: 2}, a: 1.50}\n",
    "specs/b/trainjob.yaml": "extends: ../_base.yaml\nruntime: {publish: ours}\nnamespace: a\nscheduler: yunikorn\n",
    "specs/c.yaml": "extends: _base.yaml\nframework: mpi\nnodes: 2\nvolumes: {/b: {pvc: b}, /a: {pvc: a}}\n",
}


def checkout(folder, files=FILES, line_end="\n"):
    return Project(folder).write({name: text.replace("\n", line_end).encode() for name, text in files.items()})


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    project = checkout(tmp_path_factory.mktemp("reference"))
    printed = project.render(output=project.root / "rendered").text
    return printed, contents(project.root / "rendered")


@pytest.mark.parametrize(
    ("env", "folder", "order", "line_end"),
    [
        ({"PYTHONHASHSEED": "1", "LC_ALL": "C"}, ".", 1, "\n"),
        ({"PYTHONHASHSEED": "2", "TZ": "XXX-14", "PYTHONIOENCODING": "latin-1"}, "specs/a", -1, "\n"),
        ({"PYTHONHASHSEED": "3", "TZ": "XXX+11", "LC_ALL": "C.UTF-8"}, "lib", -1, "\r\n"),
    ],
)
def test_surroundings_change_no_byte(reference, tmp_path, env, folder, order, line_end):
    root = checkout(tmp_path / "other näme", dict(list(FILES.items())[::order]), line_end).root
    printed = run_specc("render", env=env, cwd=root / folder)
    assert (printed.returncode, printed.stdout) == (0, reference[0]), printed.stderr
    assert run_specc("render", "-o", root / "rendered", env=env, cwd=root / folder).returncode == 0
    assert contents(root / "rendered") == reference[1]


def test_the_order_of_paths_changes_no_byte(reference, tmp_path):
    root = checkout(tmp_path).root
    paths = [root / name for name in FILES if name.startswith("specs/") and "_base" not in name]
    assert specc.render(paths).text == specc.render(paths[::-1]).text == reference[0]
    for path in paths[::-1]:
        assert specc.render(path, output=root / "rendered").ok
    assert contents(root / "rendered") == reference[1]


def test_a_crlf_checkout_of_the_tree_has_no_drift_and_keeps_its_jobs(reference, tmp_path):
    tree = {f"rendered/{path}": text.decode() for path, text in reference[1].items()}
    project = checkout(tmp_path, FILES | tree | {"lib/alpha.py": "def main(**more): pass\n"}, "\r\n")
    result = project.render(check=True)
    assert {step.action for step in result.plan.steps} == {"behind"} and result.text == reference[0]
