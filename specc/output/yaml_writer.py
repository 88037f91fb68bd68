"""Writes YAML that YAML 1.1, YAML 1.2 and kubectl all read as the same data, byte for byte the same anywhere."""

import re
from functools import lru_cache
from typing import Any

_is_plain = re.compile(r"[A-Za-z_/][-A-Za-z0-9_./@+=:]*(?<!:)").fullmatch
_WORDS = frozenset(["y", "n", "yes", "no", "on", "off", "true", "false", "null"])
# Besides control characters: those that YAML 1.1 takes for line breaks, and the byte order mark.
_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff"
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def dump(document: dict[str, Any]) -> str:
    parts: list[str] = []
    _write_map(document, "", "", parts)
    return "".join(parts) or "{}\n"


def _write_map(entries: dict[str, Any], lead: str, indent: str, parts: list[str]) -> None:
    for key, value in entries.items():
        name = _inline(key)
        # Readers look no further than 1024 characters for a key's colon.
        head = f"{lead}{name}:" if len(name) < 250 else f"{lead}? {name}\n{indent}:"
        kind = type(value)
        if kind is str and "\n" not in value:
            parts.append(f"{head} {_inline(value)}\n")
        elif kind is dict and value:
            parts.append(head + "\n")
            _write_map(value, indent + "  ", indent + "  ", parts)
        elif kind is list and value:
            parts.append(head + "\n")
            _write_list(value, indent, indent, parts)
        else:
            parts.append(f"{head} {_leaf(value, indent + '  ')}\n")
        lead = indent


def _write_list(items: list[Any], lead: str, indent: str, parts: list[str]) -> None:
    for item in items:
        if type(item) is dict and item:
            _write_map(item, lead + "- ", indent + "  ", parts)
        elif type(item) is list and item:
            _write_list(item, lead + "- ", indent + "  ", parts)
        else:
            parts.append(f"{lead}- {_leaf(item, indent + '  ')}\n")
        lead = indent


def _leaf(value: Any, indent: str) -> str:
    if isinstance(value, str):
        return _block(value, indent) if "\n" in value and _suits_a_block(value) else _inline(value)
    if isinstance(value, float):
        # YAML 1.1 wants a dot in a float.
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return "null" if value is None else str(value).lower()


@lru_cache(maxsize=8192)
def _inline(text: str) -> str:
    if _is_plain(text) and text.lower() not in _WORDS:
        return text
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return '"' + re.sub(f'["\\\\\n\t{_UNPRINTABLE}]', lambda match: _escape(match[0]), text) + '"'


def _escape(character: str) -> str:
    return _ESCAPES.get(character) or f"\\u{ord(character):04x}"


def _suits_a_block(text: str) -> bool:
    # Kustomize writes a block that starts with a tab in a way that it cannot read.
    return bool(text.strip()) and text[0] != "\t" and not re.search(f"[{_UNPRINTABLE}]", text)


def _block(text: str, indent: str) -> str:
    width = "2" if text[0] in " \t\n" else ""
    ending = "-" if not text.endswith("\n") else "+" if text.endswith("\n\n") else ""
    lines = text.removesuffix("\n").split("\n")
    return f"|{width}{ending}\n" + "\n".join(indent + line if line else "" for line in lines)
