"""Manifests as text, and the `rendered/` tree."""
