# A valid Job that uses as many checked fields as fit together. The differential test mutates it.
metadata:
  labels: {team: vision, example.com/tier: gold}
  annotations: {Example.com/Note: any text}
spec:
  parallelism: 2
  completions: 8
  completionMode: Indexed
  backoffLimit: 3
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  managedBy: example.com/manager
  podReplacementPolicy: Failed
  manualSelector: false
  selector:
    matchExpressions: [{key: job-name, operator: Exists}]
  podFailurePolicy:
    rules:
      - {action: FailIndex, onExitCodes: {containerName: node, operator: In, values: [1, 42]}}
      - {action: Count, onExitCodes: {operator: NotIn, values: [0]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  successPolicy:
    rules: [{succeededIndexes: "0,2-4", succeededCount: 2}, {succeededCount: 8}]
  template:
    metadata:
      labels: {app: train, rack: a}
      annotations:
        controller.kubernetes.io/pod-deletion-cost: "10"
        container.apparmor.security.beta.kubernetes.io/node: runtime/default
        seccomp.security.alpha.kubernetes.io/pod: runtime/default
      finalizers: [example.com/keep, orphan]
    spec:
      restartPolicy: Never
      serviceAccountName: trainer
      activeDeadlineSeconds: 600
      terminationGracePeriodSeconds: 30
      preemptionPolicy: PreemptLowerPriority
      os: {name: linux}
      hostname: node
      subdomain: train
      hostNetwork: false
      hostPID: false
      hostIPC: false
      hostUsers: true
      shareProcessNamespace: true
      dnsPolicy: None
      dnsConfig:
        nameservers: [192.0.2.1, "2001:db8::1", 192.0.2.3]
        searches: [example.com., _svc.example.com]
        options: [{name: ndots, value: "2"}]
      hostAliases: [{ip: 192.0.2.7, hostnames: [store.example.com]}]
      imagePullSecrets: [{name: registry}]
      readinessGates: [{conditionType: example.com/ready}]
      schedulingGates: [{name: example.com/quota}, {name: other}]
      nodeSelector: {example.com/pool: gpu}
      resources:
        limits: {cpu: "16", memory: 64Gi, hugepages-2Mi: 8Mi}
        requests: {cpu: "6"}
      resourceClaims:
        - {name: fabric, resourceClaimTemplateName: fabric}
        - {name: shared, resourceClaimName: shared}
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        supplementalGroups: [44]
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroupsPolicy: Strict
        seLinuxChangePolicy: Recursive
        seccompProfile: {type: RuntimeDefault}
        appArmorProfile: {type: RuntimeDefault}
        sysctls: [{name: net.core.somaxconn, value: "1024"}, {name: kernel/shmmax, value: "1"}]
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
        - {key: spot, operator: Equal, value: "true", effect: NoExecute, tolerationSeconds: 60}
        - {operator: Exists}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: zone, operator: In, values: [a, b]}
                  - {key: gpus, operator: Gt, values: ["4"]}
                  - {key: spot, operator: DoesNotExist}
                matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 10, preference: {matchExpressions: [{key: rack, operator: In, values: [a]}]}}
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector:
                matchLabels: {app: train}
                matchExpressions: [{key: tier, operator: Exists}]
              namespaces: [default]
              namespaceSelector: {matchLabels: {team: vision}}
              matchLabelKeys: [rack]
              mismatchLabelKeys: [tenant]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {}}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: zone
          whenUnsatisfiable: DoNotSchedule
          minDomains: 2
          nodeAffinityPolicy: Honor
          nodeTaintsPolicy: Ignore
          labelSelector:
            matchLabels: {rack: a}
            matchExpressions: [{key: tier, operator: NotIn, values: [low]}]
          matchLabelKeys: [app]
        - {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}
      initContainers:
        - name: fetch
          image: fetch:1
          resources: {requests: {cpu: "5"}}
          ports: [{containerPort: 80, hostPort: 8080}]
          securityContext: {privileged: true, seccompProfile: {type: Localhost, localhostProfile: a/b.json}}
          volumeMounts: [{name: data, mountPath: /data, mountPropagation: Bidirectional}]
        - name: proxy
          image: proxy:1
          restartPolicy: Always
          resources: {limits: {cpu: "1"}}
          resizePolicy: [{resourceName: memory, restartPolicy: NotRequired}]
          startupProbe: {grpc: {port: 9000}, failureThreshold: 30, terminationGracePeriodSeconds: 5}
          lifecycle: {preStop: {tcpSocket: {port: 9000}}}
      containers:
        - name: node
          image: train:1
          imagePullPolicy: Always
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "2", hugepages-2Mi: 4Mi, ephemeral-storage: 1Gi}
            requests: {cpu: "4", memory: 32Gi, nvidia.com/gpu: "2", hugepages-2Mi: 4Mi}
            claims: [{name: fabric}, {name: shared, request: a}, {name: shared, request: b}]
          resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
          ports:
            - {name: http, containerPort: 8080, hostPort: 8080, protocol: TCP}
            - {name: stats, containerPort: 8080, protocol: UDP}
          env:
            - {name: PLAIN, value: text}
            - {name: POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
            - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
            - {name: PAGES, valueFrom: {resourceFieldRef: {resource: limits.hugepages-2Mi, divisor: 1Mi}}}
            - {name: RATE, valueFrom: {configMapKeyRef: {name: settings, key: rate}}}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token, optional: true}}}
          envFrom: [{prefix: APP_, configMapRef: {name: settings}}, {secretRef: {name: hub}}]
          volumeMounts:
            - {name: shm, mountPath: /dev/shm, mountPropagation: HostToContainer}
            - {name: data, mountPath: /data, subPath: run, readOnly: true, recursiveReadOnly: Enabled}
            - {name: host, mountPath: /logs, subPathExpr: $(POD)}
          volumeDevices: [{name: scratch, devicePath: /dev/scratch}]
          livenessProbe:
            httpGet: {port: http, path: /up, scheme: HTTP, httpHeaders: [{name: X-Probe, value: "1"}]}
            initialDelaySeconds: 5
            periodSeconds: 10
            successThreshold: 1
          readinessProbe: {tcpSocket: {port: 8080}, successThreshold: 2, timeoutSeconds: 3}
          lifecycle: {postStart: {exec: {command: [warm]}}, preStop: {sleep: {seconds: 30}}}
          securityContext:
            runAsUser: 0
            privileged: false
            allowPrivilegeEscalation: false
            procMount: Default
            capabilities: {add: [IPC_LOCK]}
            appArmorProfile: {type: RuntimeDefault}
        - name: logs
          image: logs:1
          ports: [{containerPort: 9090, hostPort: 9090}]
          securityContext: {appArmorProfile: {type: Localhost, localhostProfile: logs}}
      volumes:
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: host, hostPath: {path: /var/log, type: Directory}}
        - {name: share, nfs: {server: files.example.com, path: /export}}
        - {name: keys, secret: {secretName: keys, defaultMode: 256, items: [{key: a, path: a, mode: 256}]}}
        - {name: settings, configMap: {name: settings, items: [{key: a, path: b/c}]}}
        - {name: bucket, csi: {driver: fuse.example.com, nodePublishSecretRef: {name: bucket}}}
        - {name: weights, image: {reference: "weights:1", pullPolicy: IfNotPresent}}
        - name: facts
          downwardAPI:
            items:
              - {path: labels, fieldRef: {fieldPath: metadata.labels}}
              - {path: note, fieldRef: {fieldPath: "metadata.annotations['Example.com/Note']"}}
              - {path: memory, resourceFieldRef: {containerName: node, resource: limits.memory, divisor: 1k}}
        - name: all
          projected:
            defaultMode: 420
            sources:
              - secret: {name: keys, items: [{key: a, path: a}]}
              - configMap: {name: settings, items: [{key: a, path: b}]}
              - downwardAPI: {items: [{path: uid, fieldRef: {fieldPath: metadata.uid}}]}
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              metadata: {labels: {use: scratch}}
              spec:
                accessModes: [ReadWriteOnce, ReadOnlyMany]
                resources: {requests: {storage: 1Ti}}
                storageClassName: fast
                volumeAttributesClassName: gold
                volumeMode: Block
                selector: {matchLabels: {disk: ssd}}
                dataSource: {kind: PersistentVolumeClaim, name: seed}
                dataSourceRef: {kind: PersistentVolumeClaim, name: seed}
