apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: h100
  labels: {trainer.kubeflow.org/framework: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  hostIPC: true
                  nodeSelector: {cloud.google.com/gke-accelerator: nvidia-h100-80gb}
                  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
                  containers:
                    - name: node
                      image: registry.example.com/train:1.0
                      volumeMounts:
                        - {name: shm, mountPath: /dev/shm}
                        - {name: data, mountPath: /data, readOnly: true}
                  volumes:
                    - {name: shm, emptyDir: {medium: Memory, sizeLimit: 16Gi}}
                    - {name: data, persistentVolumeClaim: {claimName: corpus}}
