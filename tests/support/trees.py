"""Ways to look at a rendered tree and at its plan."""

import subprocess
from pathlib import Path

import yaml


def contents(folder):
    """Every file's bytes, hidden ones too, by its path within `folder`."""
    files = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def steps(plan):
    return {f"{step.target}/{step.job}" if step.target else step.job: step.action for step in plan.steps}


def documents(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def output_of(*command, **keywords):
    """The program must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", timeout=120, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout
