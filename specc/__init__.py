"""Compile training specs into Kubeflow Trainer manifests, and check them offline."""

from typing import TYPE_CHECKING, Any

from specc.diagnostics import Diagnostic, Span, UsageError

if TYPE_CHECKING:
    from specc.api import Explanations, Rendering, Validation, explain, render, rules, validate
    from specc.fixing import fix
    from specc.importing import import_manifests
    from specc.local import Run, run
    from specc.scaffold import init

__version__ = "0.1.0"
__all__ = [
    "Diagnostic",
    "Explanations",
    "Rendering",
    "Run",
    "Span",
    "UsageError",
    "Validation",
    "explain",
    "fix",
    "import_manifests",
    "init",
    "render",
    "rules",
    "run",
    "validate",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `specc --help` does not pay for the compiler.
    if name in ("Run", "run"):
        from specc import local

        return getattr(local, name)
    if package := {"fix": "fixing", "import_manifests": "importing", "init": "scaffold"}.get(name):
        from importlib import import_module

        return getattr(import_module(f"specc.{package}"), name)
    if name in __all__:
        from specc import api

        return getattr(api, name)
    raise AttributeError(f"module 'specc' has no attribute {name!r}")
