framework: mlx
nodes: 2
accelerator: gpu:1
script: trainers.mlx_mlp
resources: {cpu: 2, memory: 4Gi}
