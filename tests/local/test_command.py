import pytest

from tests.support.projects import SPEC

PLAIN = "framework: plain\nscript: train\n"


def test_output_is_prefixed_and_cannot_drive_the_terminal(project):
    project.write({SPEC: PLAIN, "train.py": r"import sys; print('\x1b[31mred\x1b[0m \x1b[2J', sys.argv[1:])"})

    done = project.specc("run", SPEC, "--nodes", 2, "--", "--nodes", "--")

    assert sorted(done.stdout.splitlines()) == [f"node-{n} | red \\x1b[2J ['--nodes', '--']" for n in range(2)]
    assert done.stderr == "specc: starting demo: 2 processes on 2 nodes\nspecc: demo succeeded\n"
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (f"{PLAIN}retries: 1", "demo failed after 2 attempts: node-0 exited with status 3"),
        (f"{PLAIN}node: 2", ":3:1: "),
    ],
)
def test_a_failed_job_or_a_bad_spec_gives_status_1(project, spec, message):
    done = project.write({SPEC: spec, "train.py": "raise SystemExit(3)"}).specc("run", SPEC)

    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--nodes=0", "from 1 to 64 nodes"),
        ("--volume=/data", "expected MOUNT=FOLDER"),
        ("--volume=/data=absent", "absent does not exist"),
        ("--volume=/data=.", "the job mounts nothing there"),
        ("--secret=a=absent", "cannot read absent"),
        ("--secret=a=specc.yaml", "no Secret or ConfigMap of that name"),
        ("--python=absent", "no such program"),
        ("--workdir=absent", "no such folder"),
    ],
)
def test_a_wrong_call_gives_status_2(project, option, message):
    done = project.write({SPEC: PLAIN}).specc("run", SPEC, option)

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
