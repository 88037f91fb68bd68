"""Git repositories for tests."""

import os
import shutil
import subprocess

from tests.support.projects import REPOSITORY

GIT_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, env=os.environ | GIT_ENVIRONMENT, text=True)


def committed_copy(folder):
    """What an installation reads of this working tree, as a repository of one commit: its folder and revision."""
    for name in ("specc", "schemas"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--message", "specc"]):
        git(folder, *arguments)
    return folder, git(folder, "rev-parse", "HEAD").strip()
