"""The wiring for Argo CD and Flux."""
