import pytest

from specc import UsageError
from tests.support.local_runs import watch
from tests.support.projects import SPEC


def test_a_spec_with_an_error_starts_nothing(run):
    done = run({"nodes": 0})

    assert (done.result.ok, done.result.attempts, done.lines) == (False, 0, [])
    assert done.result.diagnostics[0].span.file == SPEC


def test_one_job_of_a_matrix_is_chosen_by_name(run):
    sweep = {"matrix": {"seed": [1, 2]}, "args": {"seed": "{{ seed }}"}}

    with pytest.raises(UsageError, match="2 jobs: pass --job with demo-seed-1 or demo-seed-2"):
        run(sweep)
    with pytest.raises(UsageError, match="no job named 'demo-sed-2': did you mean 'demo-seed-2'"):
        run(sweep, job="demo-sed-2")
    assert run(sweep, job="demo-seed-2", args=["--more"]).reports[0]["argv"] == ["--seed=2", "--more"]


def test_the_first_target_is_meant_unless_one_is_named(run, project):
    project.write({"specc.yaml": "targets: {dev: {vars: {stage: a}}, prod: {vars: {stage: b}}}"})
    both = {"targets": ["dev", "prod"], "args": ["{{ stage }}"]}

    assert [run(both, target=target).reports[0]["argv"] for target in (None, "prod")] == [["a"], ["b"]]


def test_the_sources_run_although_a_job_is_kept(run, project):
    run({"rerun": "spec-change"}, "print('old')")
    project.render(output="rendered")
    project.write({"train.py": "print('new')"})

    assert watch(SPEC).lines == [("node-0", "new")]


def test_a_large_job_asks_for_nodes_and_expressions_see_them(run):
    large = {"nodes": 32, "args": ["{{ job.nodes }}"]}

    with pytest.raises(UsageError, match=r"32 processes on 32 nodes: .* --nodes 2$"):
        run(large)
    assert [report["argv"] for report in run(large, nodes=2).reports] == [["2"], ["2"]]


def test_processes_count_towards_the_size(run):
    with pytest.raises(UsageError, match=r"16 processes on 2 nodes: .*--set processes=1"):
        run({"framework": "torch", "nodes": 2, "accelerator": "gpu:8"})


@pytest.mark.parametrize("trainer", ["2.1", "2.3"])
def test_a_tpu_slice_runs_on_any_number_of_nodes(run, trainer):
    done = run({"framework": "jax", "accelerator": "v5e-64"}, nodes=3, trainer=trainer)

    names = ("JAX_PROCESS_ID", "JAX_NUM_PROCESSES", "JAX_NUM_CPU_DEVICES", "JAX_PLATFORMS")
    assert [[report["env"][name] for name in names] for report in done.reports] == [[n, "3", "4", "cpu"] for n in "012"]
    assert done.notes[1:] == ["running on the CPU instead of v5e-64, with 4 virtual devices on each node"]


def test_a_stock_runtime_runs_and_one_taken_on_trust_cannot(run, project):
    project.write({"specc.yaml": "runtimes: [ours]"})

    assert len(run({"framework": "jax", "runtime": "jax-distributed", "nodes": 2}).reports) == 2
    with pytest.raises(UsageError, match="needs the runtime's manifest"):
        run({"framework": "jax", "runtime": "ours"})


def test_a_program_that_only_the_image_names_cannot_run(run):
    with pytest.raises(UsageError, match="program is in its image"):
        run({"framework": "jax", "runtime": "jax-distributed", "script": None})


def test_expressions_see_the_nodes_although_the_name_does_or_another_job_refuses_them(run, project):
    project.write({"specs/tpu.yaml": "framework: jax\nscript: train\naccelerator: v5e-16"})
    run({"name": "n{{ job.nodes }}", "args": ["{{ job.nodes }}"]})

    assert [report["argv"] for report in watch("specs", job="n1", nodes=2).reports] == [["2"], ["2"]]


def test_a_count_of_nodes_that_the_job_cannot_have_is_refused(run):
    with pytest.raises(UsageError, match=r"--nodes 1: .* 2 processes on 2 nodes"):
        run({"framework": "mpi", "runtime": "deepspeed-distributed", "nodes": 4}, nodes=1)


@pytest.mark.parametrize(("accelerator", "fabric"), [("h200:8", "rdma"), ("h100:8", "tcpx"), ("h100-mega:8", "tcpxo")])
def test_a_job_runs_without_its_fabric(run, accelerator, fabric):
    done = run({"platform": "gke", "accelerator": accelerator, "fabric": fabric})

    assert done.result.ok
    assert done.notes[1:] == [f"running on the CPU instead of {accelerator}"]


@pytest.mark.parametrize(
    ("keys", "word", "message"),
    [
        ({"script": "train:main"}, "--epochs=2", "write NAME=TEXT or NAME:=JSON"),
        ({"script": "train:main"}, "epochs", "write NAME=TEXT or NAME:=JSON"),
        ({"script": "train:main"}, "epochs:=two", "not JSON"),
        ({"framework": "mpi"}, ":", "lone ':'"),
    ],
)
def test_an_argument_that_would_not_arrive_is_refused(run, keys, word, message):
    with pytest.raises(UsageError, match=message):
        run(keys, "def main(**settings): pass", args=[word])


def test_a_function_gets_its_further_arguments(run):
    script = "def main(*first, **rest): print(first, rest)"

    done = run({"script": "train:main", "args": {"a": 1}}, script, args=["a:=2", "b=x=\ny", "=z"])

    assert done.lines == [("node-0", "('z',) {'a': 2, 'b': 'x=\\ny'}")]
