"""From a path to the one job that will run, compiled from its sources."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from specc.diagnostics import Diagnostic, UsageError, did_you_mean, has_errors, listing
from specc.emit import Emitter
from specc.kube import Manifest
from specc.output.tree import Tree
from specc.pipeline.calls import read_call
from specc.pipeline.compiler import Compiled
from specc.pipeline.inputs import Inputs, gather
from specc.pipeline.run import run
from specc.pods import Expansion, expand
from specc.resolve.job import Job
from specc.resolve.layers.overrides import ExtraVars, Overrides, read_overrides


class Choice(NamedTuple):
    job: Job
    expansion: Expansion
    objects: list[Manifest]  # what the cluster would hold beside the JobSet
    root: str  # the project's


class Wanted(NamedTuple):
    path: str
    job: str | None
    nodes: int | None
    args: Sequence[str]
    target: str | None
    extra_vars: ExtraVars
    overrides: Iterable[str]
    trainer: str | None


def choose(wanted: Wanted) -> tuple[Choice | None, list[Diagnostic]]:
    """There is no choice after an error."""
    paths, layers, problems = read_call(wanted.path, wanted.trainer, wanted.extra_vars, wanted.overrides)
    inputs = gather(paths, wanted.trainer, only_specs=True)[0]
    if problems:
        return None, problems
    jobs, diagnostics = _compile(inputs, layers, wanted.target)
    if has_errors(diagnostics):
        return None, diagnostics
    job = _pick(jobs, wanted).job
    if wanted.nodes is not None:
        # Compiling again lets expressions see the count. A TPU slice refuses it, and is resized only afterwards.
        resizing = read_overrides((), [f"nodes={wanted.nodes}"], []).settings
        resized, faults = _compile(inputs, layers._replace(settings=layers.settings + resizing), job.target.name)
        job = resized[job.name].job if job.name in resized and not has_errors(faults) else job
        job = job._replace(values=job.values | {"nodes": wanted.nodes})
    job = job._replace(arguments=[*job.arguments, *wanted.args])
    emitted = Emitter().emit(job, [])
    if emitted.runtime is None:
        raise UsageError("a local run needs the runtime's manifest: list that under 'runtimes' in specc.yaml")
    expansion = expand(emitted.trainjob, emitted.runtime, job.version)
    return Choice(job, expansion, [*emitted.supporting, *expansion.others], inputs.project.root), diagnostics


def _compile(inputs: Inputs, layers: Overrides, target: str | None) -> tuple[dict[str, Compiled], list[Diagnostic]]:
    """By name, each for the first target that it renders for. The tree is empty, so no job is kept."""
    outcome = run(inputs, layers, target, Tree(os.devnull), keep_layers=True)
    return {compiled.job.name: compiled for compiled in reversed(outcome.compiled)}, outcome.diagnostics


def _pick(jobs: dict[str, Compiled], wanted: Wanted) -> Compiled:
    if not jobs:
        raise UsageError(f"{wanted.path} makes no job{f' for {wanted.target}' if wanted.target else ''}")
    if wanted.job is None and len(jobs) > 1:
        raise UsageError(f"{wanted.path} makes {len(jobs)} jobs: pass --job with {listing(sorted(jobs), 'or')}")
    if wanted.job is not None and wanted.job not in jobs:
        raise UsageError(f"{wanted.path} makes no job named {wanted.job!r}: {did_you_mean(wanted.job, sorted(jobs))}")
    return jobs[wanted.job or next(iter(jobs))]
