"""One spec becomes a draft for each target and each member of its matrix."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from specc.diagnostics import ERROR, WARNING, Diagnostic, Rule, has_errors
from specc.kube.names import slug
from specc.resolve.layers.bases import Bases
from specc.resolve.layers.merge import Clash, fold
from specc.resolve.layers.overrides import Overrides
from specc.resolve.layers.prepare import CONTROL_KEYS
from specc.resolve.matrix import Member, members, name_suffix
from specc.resolve.project import Project, Target
from specc.resolve.templating.scope import Scope
from specc.resolve.templating.text import EXPRESSION, Failed
from specc.shape import spec_schema, template_schema
from specc.shape.rules import INVALID_VALUE, MISSING_KEY, WRONG_TYPE
from specc.source import PLAIN, QUOTED, UNSAFE, Node
from specc.source.discovery import DEFAULT_STEM
from specc.source.scalars import BOOLEANS

UNKNOWN_TARGET = Rule("unknown-target", ERROR, "A spec lists a target that specc.yaml does not have.")
CHECKOUT_NAME = Rule(
    "checkout-name",
    WARNING,
    "A `trainjob.yaml` at the top of a repository is named after the checkout's folder, so another clone would "
    "rename the job and run it again.",
)

_RESERVED = ("job", "target", "omit", "pod_env")
_NO_MATRIX = Member({}, {})


class Draft(NamedTuple):
    """A job before its layers are evaluated. `own` are those that its own file and the command line give."""

    name: str
    target: Target
    spec: Node
    layers: tuple[Node, ...]
    own: tuple[Node, ...]
    member: Member
    scope: Scope


class Drafter:
    """`size_of` gives a draft's nodes and processes, which expressions may ask for."""

    def __init__(self, project: Project, overrides: Overrides, size_of: Callable[[Draft], tuple[int, int]]) -> None:
        self.project = project
        self.overrides = overrides
        self.size_of = size_of
        self.bases = Bases(project)

    def drafts(self, spec: Node, wanted: list[Target], problems: list[Diagnostic]) -> Iterator[Draft]:
        if type(spec.value) is not dict:
            help = "write 'key: value' lines; several specs in one file are parted by '---'"
            problems.append(WRONG_TYPE.at(spec.span, "a spec must be a map of keys", help))
            return
        known = len(problems)
        chain = self.bases.chain(spec, problems)
        for layer in (*chain, *self.overrides.settings):
            if not CONTROL_KEYS.isdisjoint(layer.value):
                problems += _check_control_keys(layer)
        listed = self._listed_targets(chain, problems)
        if has_errors(problems[known:]):
            problems += [found for layer in chain for _, found in template_schema().diagnose(layer)]
            return
        for target in wanted:
            if target.name in listed or (not listed and target is self.project.targets[0]):
                sections = listed.get(target.name, [])
                own = (spec, *(s for s in sections if s.origin.source is spec.origin.source), *self.overrides.settings)
                layers = (*target.layers, *chain, *sections, *self.overrides.settings)
                yield from self._sweep(Draft("", target, spec, layers, own, _NO_MATRIX, Scope({}, {})), problems)

    def _listed_targets(self, chain: list[Node], problems: list[Diagnostic]) -> dict[str | None, list[Node]]:
        """Each with its sections. Here a bare `prod:` lists the target; it does not remove it."""
        listed: dict[str | None, list[Node]] = {}
        for layer in chain:
            if targets := layer.value.get("targets"):
                if type(targets.value) is not dict:
                    names = [str(item.value) for item in targets.items]
                    listed = {name: listed.get(name, []) for name in names}
                places = targets.entries or {str(item.value): item for item in targets.items if not item.entries}
                for name, section in places.items():
                    if all(target.name != name for target in self.project.targets):
                        help = self.project.target_help(name)
                        problems.append(UNKNOWN_TARGET.at(section.key_span, f"unknown target {name!r}", help))
                    if targets.entries and isinstance(section.value, str):
                        problems.append(WRONG_TYPE.at(section.span, "a target's section must be a map of keys"))
                    sections = listed.setdefault(name, [])
                    if section.entries:
                        sections.append(section.in_layer(f"{layer.origin.layer} targets.{name}"))
        return listed

    def _sweep(self, draft: Draft, problems: list[Diagnostic]) -> Iterator[Draft]:
        clashes: list[Clash] = []
        layers = draft.layers
        declared, matrix, when = (
            fold([layer.value[key] for layer in layers if key in layer.value], clashes, (key,))
            for key in ("vars", "matrix", "when")
        )
        extra = fold(self.overrides.variables, clashes, ("vars",))
        variables = dict(declared.entries) if declared else {}
        pinned = dict(extra.entries) if extra else {}
        if extra and declared:
            variables = dict((fold([declared, *self.overrides.variables], clashes, ("vars",)) or extra).entries)
        else:
            variables |= pinned
        faults = (
            [clash.diagnostic() for clash in clashes]
            + _reserved(variables)
            + _reserved(matrix.entries if matrix else {})
        )
        if declared and not isinstance(declared.value, dict):
            faults.append(WRONG_TYPE.at(declared.span, "vars must be a map, not an expression"))
        problems += faults
        try:
            sweep = [] if faults else self._members(draft, matrix, variables, pinned, problems)
        except Failed as failure:
            problems.append(failure.diagnostic)
            return
        for member in sweep:
            try:
                job = self._scoped(draft._replace(member=member), variables | member.variables | _over(pinned, member))
                if when is None or _holds(when, job.scope):
                    yield job._replace(name=self._name(job, problems))
            except Failed as failure:
                problems.append(failure.diagnostic)

    def _members(
        self,
        draft: Draft,
        matrix: Node | None,
        variables: dict[str, Node],
        pinned: dict[str, Node],
        problems: list[Diagnostic],
    ) -> list[Member]:
        matrix = matrix and Scope(variables, {"target": _target_fact(draft.target)}).evaluate(matrix)
        if matrix is None or not matrix.value:
            return [_NO_MATRIX]
        faults = [found for _, found in spec_schema().diagnose(matrix.holding({"matrix": matrix}))]
        found = [] if faults else members(matrix, pinned, faults)
        problems += faults
        return [] if has_errors(faults) else found

    def _scoped(self, draft: Draft, variables: dict[str, Node]) -> Draft:
        def size(index: int) -> Callable[[Node], Node]:
            def fact(place: Node) -> Node:
                nodes, processes = self.size_of(scoped)
                return place.holding(str((nodes, nodes * processes)[index]), PLAIN)

            return fact

        facts = {
            "target": _target_fact(draft.target),
            "job.name": lambda place: place.holding(self._name(scoped, []), UNSAFE),
            "job.nodes": size(0),
            "job.world_size": size(1),
        }
        scoped: Draft = draft._replace(scope=Scope(variables, facts))
        return scoped

    def _name(self, draft: Draft, problems: list[Diagnostic]) -> str:
        given = next((layer.value["name"] for layer in reversed(draft.layers) if "name" in layer.value), None)
        with draft.scope.recording() as used:
            stated = given and draft.scope.evaluate(given)
        if stated and isinstance(stated.value, str):
            name = stated.value
            if used & draft.member.variables.keys():
                name = slug(name)
            if faults := spec_schema().diagnose(stated.holding({"name": stated.holding(name)})):
                help = f"did you mean '{_valid(slug(name))}'?" if slug(name) and len(name) <= 200 else None
                problems.append(faults[0][1]._replace(help=help))
                name = _valid(slug(name))[:200]
        else:
            if stated and stated.value is not None:
                raise Failed(WRONG_TYPE.at(stated.key_span, "name must be text"))
            name = self._default_name(draft.spec, problems)
        unnamed = {key: node for key, node in draft.member.naming.items() if key not in used}
        return name + name_suffix(unnamed) if unnamed else name

    def _default_name(self, spec: Node, problems: list[Diagnostic]) -> str:
        path = spec.origin.source.path
        if path is None:
            return DEFAULT_STEM
        folder, file = os.path.split(path)
        stem = file.rpartition(".")[0] or file
        if stem.lower() == DEFAULT_STEM:
            stem = os.path.basename(folder)
            if folder == self.project.root and os.path.lexists(os.path.join(folder, ".git")):
                problems.append(
                    CHECKOUT_NAME.at(spec.span, "this job is named after the checkout's folder", "set 'name'")
                )
        if not (name := slug(stem)):
            raise Failed(MISSING_KEY.at(spec.span, f"no job name can be made from {stem!r}", "set 'name'"))
        return _valid(name)


def _valid(name: str) -> str:
    return name if name[:1].isalpha() else f"job-{name}".rstrip("-")


def _over(pinned: dict[str, Node], member: Member) -> dict[str, Node]:
    return {name: node for name, node in pinned.items() if name in member.variables}


def _target_fact(target: Target) -> Callable[[Node], Node]:
    return lambda place: place.holding(target.name or "", QUOTED)


def _check_control_keys(layer: Node) -> list[Diagnostic]:
    faults = [found for _, found in template_schema().diagnose(layer.only(CONTROL_KEYS))]
    if layer.origin.layer == "--set" and (node := layer.value.get("extends") or layer.value.get("targets")):
        faults.append(INVALID_VALUE.at(node.key_span, "--set cannot change the bases or the targets of a spec"))
    return faults


def _reserved(variables: Mapping[str, Node]) -> list[Diagnostic]:
    return [
        INVALID_VALUE.at(variables[name].key_span, f"'{name}' is built in, and cannot be a variable", "rename it")
        for name in _RESERVED
        if name in variables
    ]


def _holds(when: Node, scope: Scope) -> bool:
    for condition in when.items:
        text = condition.value
        if text not in BOOLEANS:
            value = scope.evaluate(condition) if "{{" in text else scope.expression(text.strip(), condition)
            text = str(value and value.value)
        if text not in BOOLEANS:
            help = "compare it with something, or add '| bool'"
            raise Failed(EXPRESSION.at(condition.span, f"a condition must be true or false, not {text[:40]!r}", help))
        if not BOOLEANS[text]:
            return False
    return True
