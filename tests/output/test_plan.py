import json

import pytest

import specc
from tests.support.projects import MINIMAL, SPEC
from tests.support.trees import contents, output_of, steps

STOCK = "runtime: torch-distributed\nscript: train\n"
PUBLISHED = MINIMAL + "runtime: {publish: ours}\n"


@pytest.mark.parametrize(
    ("start", "edit", "action", "causes"),
    [
        (MINIMAL, "# a comment", "ok", ""),
        (MINIMAL, "args: {lr: 1}", "replace", "args"),
        (MINIMAL, "nodes: 2\nimage: other:1", "replace", "image,nodes"),
        (MINIMAL, "env: {A: b}", "replace", "env A"),
        (MINIMAL, "env_from: {secret: s}", "replace", "env_from"),
        (MINIMAL, "packages: [rich]", "replace", "packages"),
        (MINIMAL, "resources: {memory: 1Gi}", "replace", "resources"),
        (MINIMAL, "volumes: {/data: {pvc: d}}", "replace", "volumes"),
        (MINIMAL, "namespace: team", "replace", "namespace"),
        (MINIMAL, "pod_labels: {a: b}", "replace", "pod_labels"),
        (MINIMAL, "retries: 2", "replace", "retries"),
        (MINIMAL, "timeout: 1h", "replace", "timeout"),
        (MINIMAL, "dataset: hf://a/b", "replace", "dataset,storage,volumes"),
        (MINIMAL + "dataset: hf://a/b\n", "image: other:1", "replace", "image"),
        (MINIMAL, "scheduler: volcano", "replace", "scheduler"),
        (MINIMAL, "patch: {pod: {hostIPC: true}}", "replace", "hostIPC"),
        (MINIMAL, "revision: 2", "replace", "revision"),
        (STOCK, "args: [x]", "replace", "args"),
        (STOCK, "node_selector: {a: b}", "replace", "node_selector"),
        (PUBLISHED, "resources: {cpu: 2}", "replace", "resources"),
        (MINIMAL, "labels: {a: b}\nannotations: {c: d}", "update", "annotations,labels"),
        (MINIMAL + "queue: q\n", "priority: high", "update", "priority"),
    ],
)
def test_causes_are_in_the_specs_words(project, start, edit, action, causes):
    project.render(start, output="rendered")
    [step] = project.render(start + edit, output="rendered").plan.steps
    assert (step.action, step.causes) == (action, tuple(f"{word} changed" for word in causes.split(",") if word))
    assert (step.old_name == step.new_name) == (action != "replace")


@pytest.mark.parametrize("spec", [MINIMAL, STOCK, PUBLISHED, "framework: mpi\nscript: train\nnodes: 2"])
def test_changed_code_is_named_by_its_path(project, spec):
    project.write({"train.py": "import trainers.data\n", "trainers/data.py": "A = 1\n"}).render(spec, output="rendered")
    [step] = project.write({"trainers/data.py": "A = 2\n"}).render(output="rendered").plan.steps
    assert step.causes == ("trainers/data.py changed",)


@pytest.fixture
def stale(project):
    """One job for each action."""
    names = ("same", "replaced", "updated", "removed")
    project.write({f"specs/{name}.yaml": MINIMAL for name in names})
    project.write({"old.py": "", "specs/kept.yaml": "{framework: torch, script: old, rerun: spec-change}"})
    project.render(output="rendered")
    return project.write(
        {
            "specs/started.yaml": MINIMAL,
            "specs/replaced.yaml": MINIMAL + "args: ['```']",
            "specs/updated.yaml": MINIMAL + "suspend: true",
            "specs/removed.yaml": None,
            "old.py": "print()\n",
        }
    )


RECAP = "ok=1 start=1 replace=1 update=1 remove=1 behind=1".split()


def test_check_exits_1_on_drift_and_writes_nothing(stale):
    before = contents(stale.root)
    done = stale.specc("render", "--check")
    assert (done.returncode, done.stdout, contents(stale.root)) == (1, "", before)
    written = stale.specc("render", "-o", "rendered")
    assert (written.returncode, written.stdout) == (0, "")
    assert written.stderr.splitlines()[-2].split() == ["jobs", ":", *RECAP]
    assert stale.specc("render", "--check").returncode == 0


def test_diff_says_what_a_merge_does_and_is_a_patch(stale):
    before = contents(stale.root)
    done = stale.specc("render", "--diff")
    assert (done.returncode, contents(stale.root)) == (0, before)
    said = {line.split()[1]: line for line in done.stdout.splitlines()[:5]}
    assert "starts a run" in said["[started]"] and "removes" in said["[removed]"]
    assert "kills the old one" in said["[replaced]"] and said["[replaced]"].endswith("args changed")
    assert "in place" in said["[updated]"] and said["[kept]"].endswith("old.py changed")
    output_of("git", "apply", input=done.stdout)
    assert specc.render(check=True).ok


def test_json(stale):
    plan = json.loads(stale.specc("render", "--diff", "--format", "json").stdout)
    assert list(plan) == ["drift", "recap", "jobs", "files"] and plan["drift"] is True
    assert [f"{action}={count}" for action, count in plan["recap"].items()] == RECAP
    jobs = {job["job"]: job for job in plan["jobs"]}
    assert list(jobs["replaced"]) == ["action", "job", "target", "old_name", "new_name", "causes"]
    assert jobs["started"]["old_name"] is jobs["removed"]["new_name"] is None
    files = {file["path"]: file for file in plan["files"]}
    changes = [files[f"jobs/{name}.yaml"]["change"] for name in ("started", "updated", "removed")]
    assert changes == ["added", "changed", "removed"]
    assert "+  suspend: true\n" in files["jobs/updated.yaml"]["diff"]


def test_markdown_holds_its_diff_in_a_longer_fence(stale):
    lines = stale.specc("render", "--diff", "--format", "markdown").stdout.splitlines()
    assert "| `replaced` | **replace** | replaces a run and kills the old one | `args changed` |" in lines
    assert not any("`same`" in line for line in lines)
    assert lines.index("````diff") < lines.index('+    - "```"') < lines.index("````")


def test_a_published_runtime_keeps_its_immutable_fields(project):
    project.render(PUBLISHED + "retries: 1", output="rendered")
    project.write({SPEC: PUBLISHED + "retries: 2"})
    assert [found.rule for found in specc.render(output="rendered").diagnostics] == ["immutable-runtime"]
    result = project.render(PUBLISHED.replace("ours", "ours-2") + "retries: 2", output="rendered")
    assert steps(result.plan) == {"demo": "replace"}


@pytest.mark.parametrize("specs", [{}, {SPEC: MINIMAL + "when: false"}])
@pytest.mark.parametrize("flags", [[], ["-o", "rendered"]])
def test_no_job_at_all_is_an_error(project, specs, flags):
    project.render(MINIMAL, output="rendered")
    before = contents("rendered")
    done = project.write({SPEC: None} | specs).specc("render", *flags)
    assert (done.returncode, done.stdout, contents("rendered")) == (1, "", before)
    assert "no-jobs" in done.stderr and "--allow-empty" in done.stderr
    assert steps(specc.render(output="rendered", allow_empty=True).plan) == {"demo": "remove"}
    assert not any(b"kind: TrainJob\nmetadata" in text for text in contents("rendered").values())


def test_the_plan_says_that_suspending_ends_the_pods(project):
    project.render(MINIMAL, output="rendered")
    for edit, cause in (("suspend: true", "suspended (its pods are deleted)"), ("", "resumed (its pods start afresh)")):
        [step] = project.render(MINIMAL + edit, output="rendered").plan.steps
        assert (step.action, step.causes) == ("update", (cause,))


@pytest.mark.parametrize("paths", [(), (SPEC,)])
def test_a_published_runtime_changes_under_the_jobs_that_name_it(project, paths):
    project.write({"specs/guest.yaml": "runtime: ours\nscript: train", "specs/other.yaml": STOCK})
    project.render(PUBLISHED, output="rendered")
    project.write({SPEC: PUBLISHED + "service_account: other"})
    changes = [(step.job, step.action, step.causes) for step in specc.render(paths, check=True).plan.steps]
    assert [change for change in changes if change[1] != "ok"] == [
        ("demo", "replace", ("service_account changed",)),
        ("guest", "update", ("its runtime ours changed",)),
    ]


@pytest.mark.parametrize(("theirs", "action"), [("  name: demo-0123456789\n", "replace"), ("  x: y\n", "update")])
def test_a_merge_conflict_in_the_tree_does_not_hide_the_old_run(project, theirs, action):
    name = project.name(MINIMAL, output="rendered")
    file, ours = project.root / "rendered/jobs/demo.yaml", f"  name: {name}\n"
    file.write_text(file.read_text().replace(ours, f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> main\n"))
    [step] = project.render(output="rendered").plan.steps
    assert (step.action, step.old_name) == (action, "demo-0123456789" if action == "replace" else name)
