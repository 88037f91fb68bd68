framework: torch
script: trainers.torch_ddp
resources: {cpu: 1, memory: 2Gi}
matrix:
  lr: [0.01, 0.1]
  seed: [1, 2]
args: {lr: "{{ lr }}", seed: "{{ seed }}"}
