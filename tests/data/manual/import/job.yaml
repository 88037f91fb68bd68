apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: llama
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  runtimeRef: {name: h100}
  trainer:
    numNodes: 4
    command: [torchrun, train.py]
    args: [--epochs=5]
    resourcesPerNode:
      limits: {nvidia.com/gpu: 8}
