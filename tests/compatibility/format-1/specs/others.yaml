name: stock
extends: _every-version.yaml
runtime: torch-distributed
accelerator: gpu:1
volumes: {/data: {pvc: corpus, read_only: true}}
---
name: published
framework: jax
accelerator: v5e-8
compute_class: {name: tpu, create: true}
capacity: spot
runtime: {publish: ours}
script: train
---
name: tuned
framework: torchtune
accelerator: gpu:1
model: hf://Qwen/Qwen2.5-1.5B-Instruct
dataset: s3://corpora/reviews
args: {lora: {rank: 16}}
---
name: command
framework: plain
command: [python3, lib/model.py, $HOME]
files: [lib]
patch: {pod: {hostIPC: true}}
