import json
import os
import shutil
import subprocess
import sys

import jq
import pytest
from click.testing import CliRunner

import specc
from specc.cli.gitops import gitops
from specc.diagnostics import UsageError
from specc.gitops.argocd_plugin import with_argocd_settings
from tests.gitops.job_states import STATES, job_in
from tests.support.projects import MINIMAL, REPOSITORY, SPEC, args_of, only
from tests.support.trees import contents, documents, output_of

# Either gives uid 999 and no network. The first needs no privilege; the second is for root where it is forbidden.
CONFINEMENTS = (
    ["unshare", "--user", "--map-user=999", "--map-group=999", "--net"],
    "unshare --net setpriv --reuid=999 --regid=999 --clear-groups "
    "--inh-caps=+dac_read_search --ambient-caps=+dac_read_search".split(),
)


def printed(part, *flags):
    [document] = documents(
        CliRunner().invoke(gitops, ["argocd", "--only", part, *flags], catch_exceptions=False).stdout
    )
    return document


@pytest.fixture(scope="module")
def as_sidecar():
    for prefix in CONFINEMENTS if shutil.which("unshare") else ():
        if subprocess.run([*prefix, "id", "-u"], capture_output=True).stdout == b"999\n":
            return prefix
    pytest.skip("needs unshare, and user namespaces or root")


def generate(project, as_sidecar, home, **variables):
    """Runs the plugin's command as Argo CD does: in a copy of the repository without .git."""
    [plugin] = documents(printed("plugin")["data"]["plugin.yaml"])
    command = plugin["spec"]["generate"]["command"] + plugin["spec"]["generate"]["args"]
    env = {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        "HOME": str(home),
        "PYTHONPATH": str(REPOSITORY),
        "PYTHONDONTWRITEBYTECODE": "1",
        "ARGOCD_APP_NAME": "training",
        "ARGOCD_APP_NAMESPACE": "team",
        "ARGOCD_APP_REVISION": "0123456789" * 4,
        "ARGOCD_APP_SOURCE_PATH": ".",
        "ARGOCD_APP_PARAMETERS": "null",
        "KUBE_VERSION": "1.34",
        **variables,
    }
    home.chmod(0o555)
    assert subprocess.run([*as_sidecar, "touch", home / "file"], capture_output=True).returncode
    return subprocess.run([*as_sidecar, *command], cwd=project.root, env=env, capture_output=True, encoding="utf-8")


def test_the_plugin_prints_only_manifests_and_keeps_jobs(project, as_sidecar, tmp_path_factory):
    spec = MINIMAL + "args: ['{{ lr }}', '{{ note }}']\nmatrix: {n: [1], exclude: [{n: 2}]}\ntargets: [dev, prod]\n"
    project.write({"specc.yaml": "targets: {dev: , prod: }\ndefaults: {rerun: spec-change}"})
    given = {"target": "prod", "extra_vars": ["lr=1e-3", "note=a b"]}
    expected = project.render(spec, output="rendered", **given)
    before = contents(project.write({"train.py": "print('newer')\n"}).root)
    parameters = printed("plugin-application", "-t", "prod")["spec"]["source"]["plugin"]["parameters"]
    parameters.append({"name": "vars", "map": {"note": "a b"}})
    home = tmp_path_factory.mktemp("home")
    done = generate(project, as_sidecar, home, ARGOCD_ENV_LR="1e-3", ARGOCD_APP_PARAMETERS=json.dumps(parameters))
    assert done.returncode == 0 and "warning[idle-exclude]" in done.stderr
    job, kept = documents(done.stdout)[-1], expected.manifests[-1]
    assert documents(done.stdout)[:-1] == expected.manifests[:-1]
    assert (job["metadata"]["name"], job["spec"]) == (kept["metadata"]["name"], kept["spec"])
    assert contents(project.root) == before


@pytest.mark.parametrize("files", [{}, {SPEC: MINIMAL, "specs/bad.yaml": "framework: none"}])
def test_the_plugin_fails_rather_than_prune(project, as_sidecar, tmp_path_factory, files):
    done = generate(project.write(files | {"specc.yaml": None}), as_sidecar, tmp_path_factory.mktemp("home"))
    assert (done.returncode, done.stdout) == (1, "") and "error[" in done.stderr


def settings(parameters=(), flags=None, **env):
    options = {"target": None, "extra_vars": (), "overrides": ()} | (flags or {})
    return with_argocd_settings(options, {"ARGOCD_APP_PARAMETERS": json.dumps(parameters), **env})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (settings(ARGOCD_ENV_V="1.10"), "1.10"),
        (settings(ARGOCD_ENV_v="a b=c 🚀"), "a b=c 🚀"),
        (settings(ARGOCD_ENV_v="a\tb=c"), "a\tb=c"),
        (settings([{"name": "v", "string": "parameter"}], ARGOCD_ENV_V="env"), "parameter"),
        (settings([{"name": "vars", "map": {"v": "map"}}]), "map"),
        (settings([{"name": "vars", "array": ["v=word"]}]), "word"),
        (settings([{"name": "v", "string": "parameter"}], {"extra_vars": ["v=flag"]}), "flag"),
        (settings([{"name": "set", "map": {"args": "[set]"}}], ARGOCD_ENV_V="env"), "set"),
    ],
)
def test_variables_from_argo(project, options, expected):
    assert args_of(project.container(MINIMAL + "args: ['{{ v }}']", **options))[-1] == expected


def test_the_target_from_argo():
    parameter = [{"name": "target", "string": "b"}]
    assert settings(ARGOCD_ENV_TARGET="a")["target"] == "a"
    assert settings(parameter, ARGOCD_ENV_TARGET="a")["target"] == "b"
    assert settings(parameter, {"target": "c"})["target"] == "c"


@pytest.mark.parametrize("text", ["{", '{"name": "a"}', '["a"]', "[{}]", '[{"name": "vars", "array": [1]}]'])
def test_malformed_parameters(text):
    with pytest.raises(UsageError, match="ARGOCD_APP_PARAMETERS"):
        settings(ARGOCD_APP_PARAMETERS=text)


def lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[{json.dumps(key)}] = {lua(child)}" for key, child in value.items()) + "}"
    return "{" + ", ".join(map(lua, value)) + "}" if isinstance(value, list) else json.dumps(value)


def test_health_in_every_state(project, programs):
    script = printed("health")["data"]["resource.customizations.health.trainer.kubeflow.org_TrainJob"]

    def health(state):
        # As in Argo CD, the script sees `obj` and none of the standard libraries.
        check = f"setfenv(assert(loadstring([==[{script}]==])), {{ipairs = ipairs, obj = {lua(job_in(state))}}})"
        return output_of(programs / "lua", "-e", f"local h = {check}() io.write(h.status, ': ', h.message)")

    assert {state: health(state) for state in STATES} == {
        **dict.fromkeys(
            ["no status", "empty status", "running", "resumed", "no longer failed"], "Progressing: Waiting or training"
        ),
        "suspended": "Suspended: Suspended!",
        **dict.fromkeys(["complete", "complete after resuming"], "Healthy: Complete!"),
        **dict.fromkeys(["failed", "failed while suspended"], "Degraded: Failed!"),
    }


@pytest.mark.parametrize("part", ["application", "plugin-application"])
@pytest.mark.parametrize("is_queued", [True, False])
def test_kueues_fields_are_ignored_on_queued_jobs_only(project, part, is_queued):
    spec = printed(part)["spec"]
    [ignored] = spec["ignoreDifferences"]
    assert "RespectIgnoreDifferences=true" in spec["syncPolicy"]["syncOptions"]
    job = project.render(MINIMAL + ("queue: q" if is_queued else "")).manifests[-1]
    assert (ignored["group"], ignored["kind"]) == (job["apiVersion"].partition("/")[0], job["kind"])
    changes = {"suspend": True, "runtimePatches": [{"manager": "kueue"}], "podTemplateOverrides": [{}]}
    live = seen = job | {"spec": job["spec"] | changes}
    for expression in ignored["jqPathExpressions"]:
        # Argo CD wraps each in del(), and wants exactly one result.
        [seen] = jq.all(f"del({expression})", seen)
    assert seen == (job if is_queued else live)


def test_applications_point_at_the_project(project, monkeypatch):
    project.write({".git/HEAD": "", "ml/specc.yaml": "targets: {dev: , prod: }"})
    monkeypatch.chdir("ml")
    assert printed("application")["spec"]["source"]["path"] == "ml/rendered/dev"
    source = printed("plugin-application")["spec"]["source"]
    [plugin] = documents(printed("plugin")["data"]["plugin.yaml"])
    assert (source["path"], source["plugin"]["name"]) == ("ml", plugin["metadata"]["name"])


def test_the_sidecar_patches_a_repo_server(project, cluster):
    plane, labels = cluster(), {"app": "repo-server"}
    pod = {
        "containers": [{"name": "argocd-repo-server", "image": "argocd"}],
        "volumes": [{"name": name, "emptyDir": {}} for name in ("var-files", "plugins", "tmp")],
    }
    patch = printed("sidecar")
    template = {"metadata": {"labels": labels}, "spec": pod}
    plane.create(patch | {"spec": {"selector": {"matchLabels": labels}, "template": template}})
    url = f"{plane.path(patch)}/argocd-repo-server?fieldValidation=Strict"
    status, patched = plane.request("PATCH", url, patch, "application/strategic-merge-patch+json")
    assert status == 200, patched
    pod = patched["spec"]["template"]["spec"]
    assert {container["name"] for container in pod["containers"]} == {"argocd-repo-server", "specc"}
    assert [volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume] == [
        plane.create(printed("plugin"))["metadata"]["name"]
    ]


def test_waves_put_jobs_last(project):
    tpu = "framework: jax\nscript: train\naccelerator: v5e-8\ncompute_class: {name: tpu, create: true}"
    manifests = project.write({"specs/tpu.yaml": tpu}).render(MINIMAL + "runtime: {publish: ours}").manifests
    waves = {(each["kind"], each["metadata"]["annotations"].get("argocd.argoproj.io/sync-wave")) for each in manifests}
    first = ("ComputeClass", "ConfigMap", "TrainingRuntime", "ClusterTrainingRuntime")
    assert waves == {("TrainJob", None), *((kind, "-1") for kind in first)}


@pytest.mark.parametrize(("lines", "fits"), [(23_000, True), (28_000, False)])
def test_what_client_side_apply_refuses_asks_for_server_side(project, cluster, lines, fits):
    # Each line takes ten bytes in the annotation that client-side apply writes.
    project.write({"train.py": "#<1\n" * lines, SPEC: MINIMAL})
    code = only(specc.render().manifests, "ConfigMap")
    done = cluster().kubectl("apply", "--dry-run=server", "-f", "-", input=json.dumps(code))
    assert (done.returncode == 0) == fits and (fits or "Too long" in done.stderr)
    option = code["metadata"]["annotations"].get("argocd.argoproj.io/sync-options")
    assert option == (None if fits else "ServerSideApply=true")
