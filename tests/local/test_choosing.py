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
