"""Jobs on a cluster. `connect` makes a client, which each other function takes first.

Nothing is loaded until it is used, since the `kubernetes` package is an extra and slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from specc.diagnostics import UsageError

if TYPE_CHECKING:
    from specc.cluster.client import connect
    from specc.cluster.deleting import delete
    from specc.cluster.following import logs
    from specc.cluster.installed import runtimes
    from specc.cluster.states import status, watch
    from specc.cluster.submitting import submit
    from specc.cluster.validating import validate
    from specc.cluster.waiting import wait

__all__ = ["connect", "delete", "logs", "runtimes", "status", "submit", "validate", "wait", "watch"]

_MODULES = {
    "connect": "client",
    "delete": "deleting",
    "logs": "following",
    "runtimes": "installed",
    "status": "states",
    "submit": "submitting",
    "validate": "validating",
    "wait": "waiting",
    "watch": "states",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'specc.cluster' has no attribute {name!r}")
    try:
        return getattr(import_module(f"specc.cluster.{_MODULES[name]}"), name)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in ("kubernetes", "urllib3"):
            raise
        # The name specc on PyPI is another project's, so `pip install specc[cluster]` would be bad advice.
        raise UsageError(
            "this needs the extra 'cluster': run `pip install 'kubernetes>=37' 'urllib3>=2.2'`, "
            "or `pip install '.[cluster]'` in specc's source folder"
        ) from None
