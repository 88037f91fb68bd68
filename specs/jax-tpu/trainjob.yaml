framework: jax
accelerator: v5e-8
compute_class: {name: tpu-multihost-v5-8, create: true}
script: trainers.jax_cnn
packages: [flax, optax]
