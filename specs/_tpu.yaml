# A base: its name starts with _, so it is no job of its own.
framework: jax
accelerator: v5e-8
compute_class: tpu-multihost-v5-8
script: trainers.jax_cnn
packages: [flax, optax]
