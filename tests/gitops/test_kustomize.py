"""The tree through the real kustomize, kubectl and flux."""

import base64
import json

import pytest

from tests.support.projects import MINIMAL, Project, args_of, env_of, jobset_of, only
from tests.support.trees import documents, output_of

AWKWARD = {
    "dollars.sh": 'echo ${X} ${X:-d} "${a[@]}" $$ $X $(X) $${X}\n',
    "leading.txt": "   indented\nless\n",
    "leading-lines.txt": "\n\n  after blank lines\n",
    "tabs.mk": "\tfirst\nall:\n\techo\t$$\n",
    "trailing.txt": "blanks   \n \t \nlines\n\n\n",
    "unfinished.txt": "no line end ${X} ",
    "blank.txt": " \n",
    "empty.txt": "",
    "yaml.txt": "---\nkind: TrainJob\n...\n# comment\n--- \n%YAML\n",
    "wide.txt": "naïve ☃ 🚀 \u00a0 \u2028 \x1b[0m\n" + "word  " * 100 + "\n",
    "next-line.txt": "a\x85b\n",
    "delete.txt": "a\x7fb\ufffe\n",
    "word.txt": "no",
    "number.txt": "1e3",
}
WORDS = [
    "${X}",
    "$$",
    "$(X)",
    "${X:-d}",
    " lead",
    "trail ",
    "a\tb",
    "two\n  lines\n",
    "no",
    "y",
    "1e3",
    "0755",
    "12:30",
]
BINARY = bytes(range(256))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("awkward"))
    project.write({f"data/{name}": text.encode() for name, text in AWKWARD.items()} | {"data/blob": BINARY})
    env = {f"V{index}": word for index, word in enumerate(WORDS)}
    spec = {"framework": "torch", "script": "train", "files": ["data/*"], "args": WORDS, "env": env}
    spec |= {"annotations": env, "pod_annotations": env}
    manifests = project.render(spec, output=project.root / "rendered").manifests
    return project, manifests, env


def assert_unharmed(built, manifests, env):
    def bodies(objects):
        return [{key: value for key, value in each.items() if key != "metadata"} for each in objects]

    assert bodies(built) == bodies(manifests)
    code = only(built, "ConfigMap")
    shipped = {key: text.encode() for key, text in code["data"].items()}
    shipped |= {key: base64.b64decode(text) for key, text in code["binaryData"].items()}
    assert {name: shipped[f"data.{name}"].decode() for name in AWKWARD} == AWKWARD and shipped["data.blob"] == BINARY
    [container] = jobset_of(built)["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["containers"]
    assert args_of(container)[-len(WORDS) :] == WORDS and env.items() <= env_of(container).items()
    assert env.items() <= only(built, "TrainJob")["metadata"]["annotations"].items()


def test_awkward_text_survives_kustomize(awkward, programs):
    project, manifests, env = awkward
    assert_unharmed(documents(output_of(programs / "kustomize", "build", project.root / "rendered")), manifests, env)


def test_awkward_text_reaches_the_server(awkward, cluster):
    project, manifests, env = awkward
    done = cluster().kubectl("apply", "-k", project.root / "rendered", "--dry-run=server", "-o", "json")
    assert done.returncode == 0, done.stderr
    code, _, job = json.loads(done.stdout)["items"]
    assert (code["data"], code["binaryData"]) == (manifests[0]["data"], manifests[0]["binaryData"])
    assert job["spec"]["trainer"] == manifests[-1]["spec"]["trainer"]
    assert env.items() <= job["metadata"]["annotations"].items()


def flux_build(programs, project, *flags):
    """What the printed Kustomizations apply, with substitution on."""
    built = []
    for each in documents(project.specc("gitops", "flux", *flags).stdout):
        each["spec"]["postBuild"] = {"substitute": {"X": "replaced"}}
        project.write({"flux.yaml": each})
        command = ("build", "kustomization", each["metadata"]["name"], "--path", each["spec"]["path"], "--dry-run")
        built += documents(output_of(programs / "flux", *command, "--kustomization-file=flux.yaml", cwd=project.root))
    return built


def test_awkward_text_survives_flux(awkward, programs):
    project, manifests, env = awkward
    assert_unharmed(flux_build(programs, project), manifests, env)


def test_flux_does_substitute_without_the_annotation(project, programs):
    project.render(MINIMAL + "annotations: {note: '${X}'}", output="rendered")
    file = project.root / "rendered/jobs/demo.yaml"
    file.write_text(file.read_text().replace("substitute: disabled", "other: disabled"))
    assert only(flux_build(programs, project), "TrainJob")["metadata"]["annotations"]["note"] == "replaced"


TPU = "framework: jax\nscript: train\naccelerator: v5e-8\ncompute_class: {name: tpu, create: true}\n"
SPECS = {
    "specs/own.yaml": MINIMAL,
    "specs/mpi.yaml": "framework: mpi\nscript: train\nnodes: 2\nnamespace: a",
    "specs/stock.yaml": "runtime: torch-distributed\nscript: train\nvolumes: {/c: {config_map: theirs}}",
    "specs/publisher.yaml": MINIMAL + "runtime: {publish: ours}\nnamespace: a",
    "specs/borrower.yaml": "runtime: ours\nscript: train\nnamespace: b",
    "specs/near.yaml": "runtime: ours\nscript: train",
    "specs/tpu.yaml": TPU + "namespace: b",
}


def test_flux_places_only_what_has_no_namespace(project, programs):
    manifests = project.write(SPECS).render(output="rendered").manifests

    def places(objects, otherwise):
        defaults = dict.fromkeys(["ConfigMap", "TrainingRuntime", "TrainJob"], otherwise)
        return {
            each["metadata"]["name"]: each["metadata"].get("namespace", defaults.get(each["kind"])) for each in objects
        }

    assert places(flux_build(programs, project, "-n", "training"), None) == places(manifests, "training")
    assert all(
        each["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/substitute"] == "disabled" for each in manifests
    )


def references(value):
    if isinstance(value, dict):
        yield from (value[key]["name"] for key in ("runtimeRef", "configMap") if key in value)
        yield from filter(None, [value.get("cloud.google.com/compute-class")])
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from references(child)


@pytest.mark.parametrize("trainer", ["2.1", "2.3"])
@pytest.mark.parametrize("left_out", [None, "namespace", "namePrefix"])
def test_the_manuals_overlay_keeps_references_and_order(project, programs, example, trainer, left_out):
    manifests = project.write(SPECS).render(output="rendered", trainer=trainer).manifests
    [overlay] = documents(example("# overlays/"))
    overlay.pop(left_out, None)
    project.write({"overlays/staging/kustomization.yaml": overlay})
    built = documents(output_of(programs / "kustomize", "build", "overlays/staging"))
    renamed = {each["metadata"]["name"]: overlay.get("namePrefix", "") + each["metadata"]["name"] for each in manifests}
    assert [each["metadata"]["name"] for each in built] == list(renamed.values())
    assert list(references(built)) == [renamed.get(name, name) for name in references(manifests)]
    assert {"ours", "tpu", "theirs", "torch-distributed"} < set(references(manifests))
    if "namespace" in overlay:
        assert {each["metadata"]["namespace"] for each in built} == {overlay["namespace"]}


@pytest.mark.parametrize("specs", [{}, {"specs/a.yaml": "runtime: torch-distributed\ncommand: [run]"}])
def test_a_tree_with_an_empty_folder_builds(project, programs, specs):
    project.write({"specs/.keep": ""} | specs).render(output="rendered", allow_empty=True)
    assert len(documents(output_of(programs / "kustomize", "build", "rendered"))) == len(specs)
    assert len(flux_build(programs, project)) == len(specs)
