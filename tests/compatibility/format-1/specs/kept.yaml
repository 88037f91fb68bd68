rerun: spec-change
revision: 2
framework: torch
namespace: training
script: train:main
args: {lr: 3e-5, dims: [8, 4]}
packages: [flax]
env: {OUT: "{{ bucket }}/{{ job.name }}", TOKEN: {secret: hf/token}}
resources: {cpu: 2, memory: 4Gi}
retries: 2
timeout: 90m
