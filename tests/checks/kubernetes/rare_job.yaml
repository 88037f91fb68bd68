# A valid Job with what rich_job.yaml cannot hold: Windows, a manual selector and the legacy volumes.
spec:
  parallelism: 1
  completions: 1
  completionMode: NonIndexed
  podReplacementPolicy: TerminatingOrFailed
  manualSelector: true
  selector:
    matchLabels: {app: train}
    matchExpressions: [{key: tier, operator: NotIn, values: [low]}]
  template:
    metadata:
      labels: {app: train, tier: high}
    spec:
      restartPolicy: OnFailure
      serviceAccount: trainer
      nodeName: node-1
      os: {name: windows}
      hostNetwork: true
      hostIPC: false
      securityContext:
        windowsOptions: {hostProcess: true, runAsUserName: trainer, gmsaCredentialSpecName: spec}
      initContainers:
        - {name: fetch, image: "fetch:1", ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81}]}
      containers:
        - name: node
          image: train:1
          ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81}]
          resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
          securityContext: {windowsOptions: {hostProcess: true, gmsaCredentialSpec: spec}}
        - {name: logs, image: "logs:1", ports: [{containerPort: 82}]}
      volumes:
        - {name: a, awsElasticBlockStore: {volumeID: a, partition: 1}}
        - {name: b, azureDisk: {diskName: a, diskURI: /subscriptions/a, kind: Managed, cachingMode: None}}
        - {name: c, azureFile: {secretName: a, shareName: a}}
        - {name: d, cephfs: {monitors: [a]}}
        - {name: e, cinder: {volumeID: a, secretRef: {name: a}}}
        - {name: f, fc: {targetWWNs: [a], lun: 0}}
        - {name: g, fc: {wwids: [a]}}
        - {name: h, flexVolume: {driver: a, options: {a: b}}}
        - {name: i, flocker: {datasetName: a}}
        - {name: j, gcePersistentDisk: {pdName: a, partition: 1}}
        - {name: k, gitRepo: {repository: a, directory: a}}
        - {name: l, glusterfs: {endpoints: a, path: a}}
        - name: m
          iscsi:
            targetPortal: a
            iqn: iqn.2001-04.com.example:a
            initiatorName: eui.0123456789abcdef
            lun: 0
            chapAuthSession: true
            secretRef: {name: a}
        - {name: "n", photonPersistentDisk: {pdID: a}}
        - {name: o, portworxVolume: {volumeID: a}}
        - {name: p, quobyte: {registry: "a:1,b:2", volume: a, tenant: a}}
        - {name: q, rbd: {monitors: [a], image: a}}
        - {name: r, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}}}
        - {name: s, storageos: {volumeName: a, volumeNamespace: a, secretRef: {name: a}}}
        - {name: t, vsphereVolume: {volumePath: a}}
