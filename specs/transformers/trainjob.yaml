framework: torch
accelerator: gpu:2
script: trainers.transformers_lm
packages: [transformers>=5, accelerate]
model: hf://distilbert/distilgpt2
args: {model: /workspace/model, output-dir: /workspace/output}
resources: {cpu: 4, memory: 16Gi}
