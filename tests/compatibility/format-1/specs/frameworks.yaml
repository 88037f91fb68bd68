extends: _every-version.yaml
name: "{{ f }}"
matrix:
  f: [torch, jax, deepspeed, mpi, mlx, xgboost, plain]
  n: [1, 2]
when: f != 'xgboost' or target != 'old'
framework: "{{ f }}"
nodes: "{{ n }}"
