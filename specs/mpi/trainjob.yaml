framework: mpi
nodes: 2
processes: 2
script: trainers.mpi_softmax
resources: {cpu: 2, memory: 2Gi}
