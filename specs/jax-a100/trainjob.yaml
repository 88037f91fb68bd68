framework: jax
nodes: 32
accelerator: a100-80gb:1
platform: gke
capacity: preemptible
script: trainers.jax_allreduce
