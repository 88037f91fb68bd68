# The slice of jax-tpu, as a ClusterTrainingRuntime that any job can name.
extends: ../_tpu.yaml
runtime: {publish: jax-tpu-v5-8}
