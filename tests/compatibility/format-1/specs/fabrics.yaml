name: "{{ link.name }}"
matrix:
  link:
    - {name: efa, on: p5.48xlarge}
    - {name: infiniband, on: "h100:8"}
    - {name: tcpx, on: a3-highgpu-8g}
    - {name: tcpxo, on: a3-megagpu-8g}
    - {name: rdma, on: a3-ultragpu-8g}
framework: torch
nodes: 2
accelerator: "{{ link.on }}"
fabric: "{{ link.name }}"
script: train
