"""What a job's own file says that would start a new run. Under `rerun: spec-change`, nothing else may."""

import re
from collections.abc import Iterable
from typing import Any

from specc.resolve.drafts import Draft
from specc.resolve.layers.merge import fold
from specc.resolve.templating.scope import Scope
from specc.resolve.templating.text import Failed
from specc.shape import spec_schema
from specc.source import Node

_NO_NEW_RUN = frozenset(["name", "labels", "annotations", "suspend", "rerun", "vars", "matrix", "when", "targets"])
# In place under Kueue, a new run under any other scheduler.
_QUEUEING = frozenset(["queue", "priority"])


def own_statements(draft: Draft) -> tuple[Any, Any]:
    """Plain data for the new-run keys, and apart from them for the queueing keys."""
    sources = {layer.origin.source for layer in draft.own}
    declared = fold([layer.value["vars"] for layer in draft.own if "vars" in layer.value], [], ("vars",))
    variables = dict(declared.entries if declared else ())
    for name, node in draft.scope.variables.items():
        is_member = name in draft.member.naming or (name in draft.member.variables and node.origin.source in sources)
        if is_member or node.origin.layer == "-e":
            variables[name] = node
    # With nobody else's variables in scope, nobody else's edit can change the result.
    scope = Scope(variables, {"target": draft.scope.facts["target"]})
    keys = [(key, node) for layer in draft.own for key, node in layer.value.items() if key not in ("vars", "targets")]
    needed = _mentioned((node for key, node in keys if key not in _NO_NEW_RUN | _QUEUEING | {"revision"}), variables)
    idle = _mentioned((node for _, node in keys), variables) - needed
    # The rest may be there for a base to use.
    stated = {
        name: _own_value(node, scope).data()
        for name, node in variables.items()
        if name not in idle and name not in draft.member.naming
    }
    layers = [spec_schema().typed(_own_value(layer.without(_NO_NEW_RUN), scope)) for layer in draft.own]
    return [stated, *filter(None, map(_new_run_keys, layers))], [
        (key, layer[key]) for layer in layers for key in sorted(_QUEUEING & layer.keys())
    ]


def _new_run_keys(layer: dict[str, Any]) -> dict[str, Any]:
    keys = {key: value for key, value in layer.items() if key not in _QUEUEING and (key, value) != ("revision", 1)}
    if isinstance(keys.get("accelerator"), str):
        keys["accelerator"] = keys["accelerator"].lower()
    if "extends" in keys:
        # A spec that moves reaches the same bases by other paths.
        bases = keys["extends"] if isinstance(keys["extends"], list) else [keys["extends"]]
        keys["extends"] = [re.sub(r"^(\.\.?/|specs/)+", "", str(base)) for base in bases]
    if isinstance(patch := keys.pop("patch", None), dict):
        for part, fields in patch.items():
            if part in ("trainjob", "runtime") and isinstance(fields, dict):
                spec = fields.get("spec")
                fields = (
                    {key: value for key, value in spec.items() if key != "suspend"} if isinstance(spec, dict) else spec
                )
            if fields:
                keys[f"patch.{part}"] = fields
    return keys


def _own_value(node: Node, scope: Scope) -> Node:
    """Evaluated where the file's own variables suffice, and otherwise as it is written."""
    if type(node.value) is dict:
        return node.holding({key: _own_value(child, scope) for key, child in node.value.items()})
    if type(node.value) is list:
        return node.holding([_own_value(child, scope) for child in node.value])
    try:
        return scope.evaluate(node) or node.holding(None)
    except Failed:
        return node.holding(re.sub(r"\{\{\s*(.*?)\s*\}\}", r"{{ \1 }}", node.value))


def _mentioned(nodes: Iterable[Node], variables: dict[str, Node]) -> set[str]:
    found: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node.value, str):
            is_condition = node.span.text.lstrip().startswith("when")
            names = variables.keys() & re.findall(r"\w+", node.value) if "{{" in node.value or is_condition else set()
            pending += [variables[name] for name in names - found]
            found |= names
        else:
            pending += node.entries.values() or node.value or ()
    return found
