framework: torch
nodes: 2
script: trainers.torch_ddp
resources: {cpu: 1, memory: 2Gi}
