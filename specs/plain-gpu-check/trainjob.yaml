# Before a long run: can two pods get a GPU, and does the driver answer?
framework: plain
nodes: 2
accelerator: gpu:1
image: nvidia/cuda:12.4.0-runtime-ubuntu22.04
command: [nvidia-smi]
timeout: 15m
