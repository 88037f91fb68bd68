"""Programs that generate parts of this repository, or run its examples."""
