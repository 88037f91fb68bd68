matrix:
  on: [gpu:2, pool, p5.48xlarge, mi300x:8, gaudi2:8, trainium1:16, mig-1g.10gb:1, v5e-8, v5p-4x4x4, v6e-16]
framework: torch
accelerator: "{{ on }}"
script: train.py
