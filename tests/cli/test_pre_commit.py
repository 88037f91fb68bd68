"""The hooks, installed from this repository by the real pre-commit."""

import os
import subprocess
import sys

from tests.support.checkouts import GIT_ENVIRONMENT, committed_copy
from tests.support.projects import MINIMAL, SPEC


def test_a_bad_commit_is_stopped_and_a_good_one_goes_through(project, tmp_path_factory):
    hooks, revision = committed_copy(tmp_path_factory.mktemp("hooks"))
    environment = os.environ | GIT_ENVIRONMENT | {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("cache"))}

    def run(*command):
        return subprocess.run(
            command, cwd=project.root, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def commit(files):
        project.write(files)
        run("git", "add", "-A")
        result = run("git", "commit", "-m", "change")
        if result.returncode:
            run("git", "reset", "--hard")
        return result.returncode, result.stdout

    config = {
        "repos": [{"repo": str(hooks), "rev": revision, "hooks": [{"id": "specc-validate"}, {"id": "specc-render"}]}]
    }
    run("git", "init")
    run(sys.executable, "-m", "pre_commit", "install")
    project.write({"specs/_base.yaml": "nodes: 2", "ci.yaml": "on: push", ".pre-commit-config.yaml": config})
    project.render(MINIMAL + "extends: ../_base.yaml", output="rendered")
    status, output = commit({})
    assert (status, output.count("Passed")) == (0, 2), output

    manifest = (
        "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: "
        "{name: a.b}\nspec: {runtimeRef: {name: a}}"
    )
    for files, words in (
        ({SPEC: MINIMAL + "replicas: 2"}, "unknown-key"),
        ({"specc.yaml": "defaults: {accelerator: v5e-16}"}, "tpu-hosts"),
        ({"specs/_base.yaml": "nodes: many"}, "wrong-type"),
        ({"specs/_base.yaml": None}, "error[extends]"),
        ({"train.py": "def f(:"}, "syntax error"),
        ({"train.py": None}, "error[script]"),
        ({"train.py": "print(2)"}, "rendered is stale"),
        ({"manifests/job.yaml": manifest}, "job-name"),
    ):
        status, output = commit(files)
        assert (status, words in output) == (1, True), output

    project.write({"train.py": "print(2)"}).render(output="rendered")
    assert commit({})[0] == 0
