"""`specc validate --fix`: the repairs that have only one reading."""

from specc.fixing.fixer import Fix, fix

__all__ = ["Fix", "fix"]
