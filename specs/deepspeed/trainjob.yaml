framework: deepspeed
nodes: 2
accelerator: gpu:1
script: trainers.deepspeed_zero
resources: {cpu: 4, memory: 8Gi}
