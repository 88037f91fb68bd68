extends: _every-version.yaml
matrix:
  by: [kueue, volcano, coscheduling, kai, yunikorn]
framework: mpi
nodes: 2
scheduler: "{{ by }}"
queue: "{{ omit if by == 'coscheduling' else 'research' }}"
