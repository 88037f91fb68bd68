import pytest

from specc import UsageError
from specc.local.kubelet import expand
from tests.support.local_runs import require

AWKWARD = ['it\'s "so"', "  two  words ", "$$", "$(X)", "$(SPECC_RUN)", "${local_rank}", "a\nb\n", "`id`\\", "", "é☃"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("$(A)-$(A)", "1-1"), ("$$(A)", "$(A)"), ("$$$(A)", "$1"), ("$(B)", "$(B)"), ("$A $", "$A $"), ("$(C)", "$(A)")],
)
def test_references_are_expanded_once(text, expected):
    assert expand(text, {"A": "1", "C": "$(A)"}) == expected


@pytest.mark.parametrize("framework", ["plain", "jax", "torch"])
def test_awkward_text_arrives_unchanged(run, framework):
    require(*(["torch"] if framework == "torch" else []))
    variables = {"X": "set"} | {f"V{place}": text for place, text in enumerate(AWKWARD)}

    [report] = run({"framework": framework, "args": AWKWARD, "env": variables}, args=[*AWKWARD, "--nnodes"]).reports

    assert report["argv"] == [*AWKWARD, *AWKWARD, "--nnodes"]
    assert {name: report["env"][name] for name in variables} == variables


def test_each_pod_has_its_own_identity(run):
    limit = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}
    keys = {
        "nodes": 2,
        "namespace": "team",
        "args": ["{{ pod_env('POD') }}"],
        "pod_labels": {"stage": "dev"},
        "resources": {"memory": "2Gi"},
        "env": {
            "POD": {"field": "metadata.name"},
            "SPACE": {"field": "metadata.namespace"},
            "IP": {"field": "status.podIP"},
            "STAGE": {"field": "metadata.labels['stage']"},
        },
        "patch": {"container": {"env": [{"name": "MEMORY", "valueFrom": limit}]}},
    }

    reports = run(keys).reports

    assert len({report["env"]["TMPDIR"] for report in reports}) == 2
    for index, report in enumerate(reports):
        env = report["env"]
        assert report["argv"] == [env["HOSTNAME"]] == [f"{env['SPECC_RUN']}-node-0-{index}"]
        names = ("JOB_COMPLETION_INDEX", "SPACE", "IP", "STAGE", "MEMORY")
        assert [env[name] for name in names] == [str(index), "team", "127.0.0.1", "dev", "2048"]


def test_secrets_come_from_local_variables_and_files(run, project, monkeypatch):
    keys = {
        "env": {"TOKEN": {"secret": "hub/token"}, "USER_NAME": {"config_map": "site/user"}},
        "env_from": [{"secret": "bucket", "prefix": "S3_"}],
    }
    project.write({"bucket.env": "# comment\nKEY=a=b $(TOKEN)\n\nREGION\n", "site.env": "user=ann\n"})
    monkeypatch.delenv("TOKEN", raising=False)
    with pytest.raises(UsageError, match=r"Secret bucket is missing.*TOKEN comes from the Secret hub/token.*site/user"):
        run(keys)

    monkeypatch.setenv("TOKEN", "$$ /opt/specc")
    monkeypatch.setenv("REGION", "north")
    env = run(keys, secrets={"bucket": "bucket.env", "site": "site.env"}).reports[0]["env"]

    names = ("TOKEN", "USER_NAME", "S3_KEY", "S3_REGION")
    assert [env[name] for name in names] == ["$$ /opt/specc", "ann", "a=b $(TOKEN)", "north"]
    assert "REGION" not in env


def test_a_bad_line_of_a_secret_is_not_shown(run, project):
    project.write({"bad.env": "A=1\nmade up password\n"})

    with pytest.raises(UsageError, match=r"^bad.env:2: expected KEY=VALUE, or the name of a local variable$"):
        run(secrets={"any": "bad.env"})
