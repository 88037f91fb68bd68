"""torchtune: which model a URI names, and `args` as overrides of its recipe's config."""

import re
from collections.abc import Iterator
from typing import Any

from specc.catalog.trainer_parts import TORCHTUNE_MODELS, WORKSPACE
from specc.diagnostics import Finding, did_you_mean
from specc.resolve.job import Values, long_form
from specc.resolve.program import ARGUMENTS, command_line
from specc.source.scalars import BOOLEANS

_LORA_SETTINGS = {
    "rank": "model.lora_rank",
    "alpha": "model.lora_alpha",
    "dropout": "model.lora_dropout",
    "modules": "model.lora_attn_modules",
}


def model_of(values: Values) -> str | None:
    uri = re.sub(r"[-_. ]", "", long_form(values.get("model"), "uri").get("uri", "").lower())
    return next((name for name in TORCHTUNE_MODELS if re.sub(r"[-.]", "", name) in uri), None)


def overrides(values: Values, findings: list[Finding]) -> list[str]:
    args = values.get("args", {})
    words = command_line(args, findings) if isinstance(args, list) else []
    settings = {} if isinstance(args, list) else dict(_flattened(args))
    settings = {key: value for key, value in settings.items() if key.partition(".")[0] not in ("lora", "qlora")}
    for method in ("lora", "qlora") if isinstance(args, dict) else ():
        settings = _adapter(method, args.get(method, "false"), findings) | settings
    given = {*settings, *(word.partition("=")[0] for word in words)}
    defaults = {}
    # Trainer drops these from the runtime's command, and the recipe would then ignore the download.
    if given.isdisjoint(["dataset", "dataset._component_"]):
        defaults["dataset._component_"] = "torchtune.datasets.instruct_dataset"
    if "dataset.source" not in given:
        defaults["dataset.source"] = "parquet"
    if given.isdisjoint(["dataset.data_dir", "dataset.data_files"]):
        defaults["dataset.data_dir"] = f"{WORKSPACE}/dataset/data"
    return [f"{key}={value}" for key, value in sorted((defaults | settings).items())] + words


def _adapter(method: str, value: Any, findings: list[Finding]) -> dict[str, str]:
    if not isinstance(value, dict):
        if str(value) not in BOOLEANS:
            findings.append(ARGUMENTS.found(("args", method), f"{method} must be true, false or a map"))
        if not BOOLEANS.get(str(value)):
            return {}
    # Trainer picks the recipe by looking for these two.
    settings = {"model.lora_attn_modules": "[q_proj,v_proj,output_proj]"}
    if method == "qlora":
        settings["model.quantize_base"] = "true"
    for key, text in _flattened(value if isinstance(value, dict) else {}):
        if key in _LORA_SETTINGS:
            settings[_LORA_SETTINGS[key]] = text
        else:
            help = did_you_mean(key, _LORA_SETTINGS)
            findings.append(ARGUMENTS.found(("args", method, key), f"{method} has no {key!r}", help, on_key=True))
    return settings


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _flow(value)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}: {_flow(value[key])}" for key in sorted(value)) + "}"
    return f"[{','.join(map(_flow, value))}]" if isinstance(value, list) else "null" if value is None else value
