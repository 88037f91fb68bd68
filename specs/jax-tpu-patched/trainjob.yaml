# The slice of jax-tpu, patched onto Trainer's stock runtime.
extends: ../_tpu.yaml
runtime: jax-distributed
