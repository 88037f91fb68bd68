"""The hooks, installed from this repository by the real pre-commit."""

import os
import shutil
import subprocess
import sys

from tests.support.projects import MINIMAL, REPOSITORY, SPEC


def test_a_bad_commit_is_stopped_and_a_good_one_goes_through(project, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("hooks")
    identity = {
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", "test"), ("EMAIL", "test@example.com"))
    }
    environment = (
        os.environ
        | identity
        | {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("cache")), "GIT_CONFIG_GLOBAL": os.devnull}
    )

    def run(*command, cwd=project.root):
        return subprocess.run(
            command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def commit(files, cwd=project.root):
        project.write(files)
        run("git", "add", "-A", cwd=cwd)
        result = run("git", "commit", "-m", "change", cwd=cwd)
        if result.returncode:
            run("git", "reset", "--hard", cwd=cwd)
        return result.returncode, result.stdout

    for name in ("specc", "schemas"):
        shutil.copytree(REPOSITORY / name, hooks / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, hooks)
    run("git", "init", cwd=hooks)
    commit({}, hooks)
    revision = run("git", "rev-parse", "HEAD", cwd=hooks).stdout.strip()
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
