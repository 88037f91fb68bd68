framework: jax
nodes: 3
script: trainers.jax_mnist
resources: {cpu: 3}
packages: [flax, optax]
