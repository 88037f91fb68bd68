"""The forms of a path in a volume. Each function says what is wrong with it, or returns None."""


def climbing_fault(path: str) -> str | None:
    return "must not hold '..'" if ".." in path.split("/") else None


def relative_fault(path: str) -> str | None:
    return "must not start with '/'" if path.startswith("/") else climbing_fault(path)


def projected_fault(path: str) -> str | None:
    """The kubelet keeps names that start with two dots for its own atomic updates."""
    return "must not start with '..'" if path.startswith("..") else relative_fault(path)


def absolute_fault(path: str) -> str | None:
    return None if path.startswith("/") else "must start with '/'"
