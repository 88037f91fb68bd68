"""What can go wrong in a call to the API server. Each is one line for the user."""

from specc.diagnostics import UsageError
from specc.kube import Manifest


class Unavailable(UsageError):
    """No answer, or only 429 and 5xx. It may pass."""


class Refused(UsageError):
    """The server answered no. `details` is that part of its Status."""

    def __init__(self, code: int, message: str, details: Manifest) -> None:
        super().__init__(message)
        self.code = code
        self.details = details


class Forbidden(Refused):
    """The user lacks a permission. A webhook or a quota also answers 403, but is a plain Refused."""
