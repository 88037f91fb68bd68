"""`rerun: spec-change`: a job that stands in the tree is kept until its own file says something new."""

from specc.catalog.trainer_parts import KAI_QUEUE, KUEUE_PRIORITY, KUEUE_QUEUE
from specc.diagnostics import ERROR, Diagnostic, Rule
from specc.emit.naming import digest, short_name, sorted_map
from specc.kube import Manifest
from specc.kube.runtimes import dig
from specc.output.tree import Tree, job_file
from specc.resolve.drafts import Draft
from specc.resolve.own_file import own_statements
from specc.source import Node

DAMAGED_TREE = Rule(
    "damaged-tree",
    ERROR,
    "A job is to be kept as it stands in `rendered/`, but its file cannot be read, or its runtime or code is gone. "
    "Rendering it anew might restart it.",
)

OWN_FILE_ANNOTATION = "specc.dev/own-file"
_CURE = "restore it from git; or delete the job's file there, to render the job anew"
_QUEUE_LABELS = (KUEUE_QUEUE, KUEUE_PRIORITY, KAI_QUEUE)


def own_file_mark(draft: Draft) -> str:
    return ".".join(map(digest, own_statements(draft)))


def marked(trainjob: Manifest, mark: str) -> Manifest:
    annotations = sorted_map(dig(trainjob, "metadata", "annotations") | {OWN_FILE_ANNOTATION: mark})
    return trainjob | {"metadata": trainjob["metadata"] | {"annotations": annotations}}


def standing_files(tree: Tree, draft: Draft, mark: str, problems: list[Diagnostic]) -> list[str]:
    """The files of the job, last, and of what it needs, if it is to be kept."""
    target = draft.target.name
    path = job_file(target, short_name(draft.name))
    source, node = tree.source(path), tree.node(path)
    if source and not node:
        problems.append(DAMAGED_TREE.at(source.span(), "this job's file is damaged", _CURE))
    if node is None or not _says_the_same(node, mark):
        return []
    needed = tree.needs(target, tree.manifest(path) or {})
    for other in needed:
        # Any other may be the cluster's own.
        is_made = "/code-" in other or ("/runtime-" in other and not _is_borrowed(other))
        if not tree.manifest(other) and (is_made or tree.source(other)):
            problems.append(DAMAGED_TREE.at(node.span, f"this job needs {other}, which is missing or damaged", _CURE))
    return [*filter(tree.manifest, needed), path]


def _says_the_same(trainjob: Node, mark: str) -> bool:
    old = trainjob.find(("metadata", "annotations", OWN_FILE_ANNOTATION))
    if old is None:
        return False
    is_kueues = trainjob.find(("metadata", "labels", KUEUE_QUEUE)) is not None
    return bool(old.value == mark or (is_kueues and str(old.value).partition(".")[0] == mark.partition(".")[0]))


def _is_borrowed(runtime_file: str) -> bool:
    suffixes = runtime_file.removesuffix(".yaml").replace("-tt", "-").split("-")
    return not any(len(word) == 10 and set(word) <= set("0123456789abcdef") for word in suffixes)


def with_in_place_keys(kept: Manifest, fresh: Manifest) -> Manifest:
    labels, old_labels = dig(fresh, "metadata", "labels"), dig(kept, "metadata", "labels")
    # Moving between Kueue's queues is done in place; entering or leaving a scheduler is not.
    if not (KUEUE_QUEUE in labels and KUEUE_QUEUE in old_labels):
        labels = {key: value for key, value in labels.items() if key not in _QUEUE_LABELS}
        labels = sorted_map(labels | {key: old_labels[key] for key in _QUEUE_LABELS if key in old_labels})
    identity = {key: kept["metadata"][key] for key in ("name", "namespace") if key in kept["metadata"]}
    metadata = identity | {key: value for key, value in fresh["metadata"].items() if key not in ("name", "namespace")}
    suspend = {"suspend": fresh["spec"]["suspend"]} if "suspend" in fresh["spec"] and KUEUE_QUEUE not in labels else {}
    spec = {"runtimeRef": None, **suspend} | {
        key: value for key, value in dig(kept, "spec").items() if key != "suspend"
    }
    return kept | {"metadata": metadata | {"labels": labels}, "spec": spec}
