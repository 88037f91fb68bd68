"""What Argo CD tells a config management plugin, as `render`'s arguments."""

import json
from collections.abc import Mapping
from typing import Any

from specc.diagnostics import UsageError

_ENV_PREFIX = "ARGOCD_ENV_"


def with_argocd_settings(options: dict[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    """Lowest first: the Application's `plugin.env`, its `plugin.parameters`, then the flags."""
    target = None
    variables: list[str] = []
    overrides: list[str] = []
    for name in sorted(name for name in environment if name.startswith(_ENV_PREFIX)):
        key, value = name.removeprefix(_ENV_PREFIX), environment[name]
        if key.upper() in ("TARGET", "SPECC_TARGET"):
            target = value
        else:
            variables += [_assignment(spelling, value) for spelling in dict.fromkeys([key, key.lower()])]
    for parameter in _parameters(environment.get("ARGOCD_APP_PARAMETERS") or "[]"):
        name, pairs = parameter["name"], parameter.get("map") or {}
        words = parameter.get("array") or ([parameter["string"]] if parameter.get("string") else [])
        if name == "target":
            target = parameter.get("string") or target
        elif name == "vars":
            variables += [*words, *(_assignment(key, value) for key, value in pairs.items())]
        elif name == "set":
            overrides += [*words, *(f"{key}={value}" for key, value in pairs.items())]
        elif "string" in parameter:
            variables.append(_assignment(name, parameter["string"]))
        else:
            variables.append(json.dumps({name: pairs or words}))
    return options | {
        "target": options["target"] or target or None,
        "extra_vars": [*variables, *options["extra_vars"]],
        "overrides": [*overrides, *options["overrides"]],
    }


def _assignment(key: str, value: str) -> str:
    # `-e` would split "a b=c" into two variables.
    return json.dumps({key: value}) if " " in str(value) or not key.isidentifier() else f"{key}={value}"


def _parameters(text: str) -> list[dict[str, Any]]:
    forms = {"name": str, "string": str, "array": list, "map": dict}
    try:
        parameters: list[dict[str, Any]] = json.loads(text) or []
        if all(
            "name" in entry and all(isinstance(entry[key], forms[key]) for key in entry if entry[key])
            for entry in parameters
        ):
            return parameters
    except (ValueError, TypeError, KeyError):
        pass
    raise UsageError("ARGOCD_APP_PARAMETERS is not the JSON list that Argo CD sends")
