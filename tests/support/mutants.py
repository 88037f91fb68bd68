"""Small random edits of any manifest, for comparing our verdicts with a real server's."""

import json
from random import Random

from specc.diagnostics import dotted

# Values on either side of the limits that Kubernetes sets.
NUMBERS = (-1, 0, 1, 2, 3, 31, 100, 101, 255, 256, 511, 512, 599, 600, 65535, 65536, 100_001, 2**31 - 1)
QUANTITIES = ("0", "-1", "1", "2", "0.5", "1m", "100u", "1500m", "1000", "1024", "1e3", "3Mi", "1Gi", "9Ti")
TEXTS = (
    *("", " ", "a", "A", "7", "-", ".", "..", "/", "a.b", "a_b", "a b", "a=b", "a--b", "é", "a/b", "a/b/c"),
    *(
        "../a",
        "a/../b",
        "..a",
        "example.com/a",
        "kubernetes.io/a",
        "requests.a/b",
        "a" * 63,
        "a" * 64,
        "a" * 254,
    ),
)


def mutate(rng: Random, manifest: dict, *, structural: bool = False) -> tuple[dict, str]:
    """A copy of `manifest` with one edit, and that edit in words.

    Every value keeps its type and every field its name and place, unless `structural` is set.
    """
    # Unlike deepcopy, this also parts values that YAML aliases share.
    original = json.dumps(manifest)
    edits = _SHAPE_KEEPING + _STRUCTURAL if structural else _SHAPE_KEEPING
    for _ in range(1000):
        mutant = json.loads(original)
        places = list(_places(mutant, ()))
        if not places:
            break
        path, parent = rng.choice(places)
        done = rng.choice(edits)(rng, path, parent, places)
        if done and json.dumps(mutant) != original:
            return mutant, f"{dotted(path)}: {done}"
    raise ValueError("the manifest has nothing to mutate")


def _places(value, path):
    """The path of each value, with the dict or list that holds it."""
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, child in steps:
        yield (*path, step), value
        yield from _places(child, (*path, step))


def _shape(path):
    return tuple(step if isinstance(step, str) else 0 for step in path)


def _copy(value):
    return json.loads(json.dumps(value))


def _put(parent, key, value):
    parent[key] = _copy(value)
    return f"set to {json.dumps(value):.100}"


def _respell(rng, text):
    edited = (text.upper(), text.lower(), text[:-1], text[1:], f" {text}", f"/{text}", f"-{text}")
    return rng.choice((*edited, *(text + end for end in "-./x "), rng.choice(TEXTS)))


def _change(rng, path, parent, places):
    value = parent[path[-1]]
    if isinstance(value, bool):
        new = not value
    elif isinstance(value, int | float):
        new = rng.choice((*NUMBERS, value - 1, value + 1))
    elif isinstance(value, str) and value[:1].isdigit() and rng.random() < 0.7:
        new = rng.choice(QUANTITIES)
    elif isinstance(value, str):
        new = _respell(rng, value) if rng.random() < 0.5 else rng.choice(TEXTS)
    else:
        return None
    return _put(parent, path[-1], new)


def _borrow(rng, path, parent, places):
    """Takes the value of a field of the same name, which makes clashes and plausible wrong choices."""
    value = parent[path[-1]]
    depth = None if isinstance(value, dict | list) else -2 if isinstance(path[-1], int) else -1
    others = [holder[at[-1]] for at, holder in places if _shape(at)[depth:] == _shape(path)[depth:]]
    return _put(parent, path[-1], rng.choice([other for other in others if type(other) is type(value)]))


def _graft(rng, path, parent, places):
    """Copies a field to another entry of the same list, where it is valid but may not fit."""
    if isinstance(parent, list):
        return None
    at, other = rng.choice([(at, holder) for at, holder in places if _shape(at[:-1]) == _shape(path[:-1])])
    other[path[-1]] = _copy(parent[path[-1]])
    return f"copied to {dotted(at[:-1])}"


def _remove(rng, path, parent, places):
    del parent[path[-1]]
    return "removed"


def _empty(rng, path, parent, places):
    return _put(parent, path[-1], type(parent[path[-1]])())


def _repeat(rng, path, parent, places):
    if not isinstance(parent, list):
        return None
    parent.append(_copy(parent[path[-1]]))
    return "repeated"


def _rekey(rng, path, parent, places):
    """Renames a key of a map whose keys are the user's own."""
    maps = ("labels", "annotations", "matchLabels", "nodeSelector", "limits", "requests")
    return _misspell(rng, path, parent, places) if len(path) > 1 and path[-2] in maps else None


def _misspell(rng, path, parent, places):
    if isinstance(parent, list):
        return None
    key = _respell(rng, path[-1])
    parent[key] = parent.pop(path[-1])
    return f"renamed to {key!r:.100}"


def _retype(rng, path, parent, places):
    value = parent[path[-1]]
    others = (None, True, 1, 1.5, "1", "text", [], {}, [value], {"name": value}, json.dumps(value))
    return _put(parent, path[-1], rng.choice([other for other in others if type(other) is not type(value)]))


def _move(rng, path, parent, places):
    """Moves a field one level in or out, as wrong indentation does."""
    if isinstance(parent, list):
        return None
    outer = [holder for at, holder in places if at == path[: len(at)] != path and isinstance(holder, dict)]
    inner = [value for key, value in parent.items() if key != path[-1] and isinstance(value, dict)]
    if not (targets := outer[-1:] + inner):
        return None
    target = rng.choice(targets)
    target[path[-1]] = parent.pop(path[-1])
    return "moved out a level" if outer and target is outer[-1] else "moved in a level"


_SHAPE_KEEPING = (_change, _change, _change, _borrow, _graft, _remove, _empty, _repeat, _rekey)
_STRUCTURAL = (_misspell, _retype, _retype, _move)
