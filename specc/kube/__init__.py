"""Kubernetes' own conventions, which every later stage needs: names, quantities, merging."""

from typing import Any

# Manifests, and every part of one, are plain dicts.
Manifest = dict[str, Any]
