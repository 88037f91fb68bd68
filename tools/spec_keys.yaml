# The one description of the spec and of specc.yaml. `make generated` turns it into schemas/ and docs/spec.md.
#
# This is JSON Schema, written for literal values. The generator lets an expression or a null stand for any
# value, closes every map that has `properties`, and spells out the type `text`: any scalar, read as typed.
# `change` says what editing the key does to a rendered job; the default is "new run".

shapes:
  - &text {type: text}
  - &word {type: text, minLength: 1}
  - &words {type: array, items: *word}
  - &texts {type: object, additionalProperties: *text}
  - &quantity
    type: text
    pattern: '^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$'
  - &object-name
    type: text
    title: an object's name, of lower-case letters, digits, '-' and '.'
    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
    maxLength: 253
  - &dns-label
    type: text
    title: lower-case letters, digits and '-', with a letter or digit at each end
    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
    maxLength: 63
  - &reference
    type: text
    title: NAME/KEY
    pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-._a-zA-Z0-9]+$'
    x-help: name the object and the key in it, as in hf-token/token
  - &variables
    type: object
    propertyNames:
      pattern: '^[A-Za-z_][A-Za-z0-9_]*$'
      title: a variable's name
      x-help: use letters, digits and '_'
  - &version {type: text, enum: ["2.1", "2.2", "2.3"], x-synonyms: {
      v2.1: "2.1", v2.2: "2.2", v2.3: "2.3", 2.1.0: "2.1", 2.2.0: "2.2", 2.2.1: "2.2", 2.3.0: "2.3",
      v2.1.0: "2.1", v2.2.0: "2.2", v2.2.1: "2.2", v2.3.0: "2.3"}}
  - &download
    type: [string, object]
    properties:
      uri: {<<: *word, description: "`hf://ORG/NAME` or `s3://BUCKET/PREFIX`; for a dataset also `cache://SCHEMA/TABLE`."}
      secret:
        <<: *object-name
        description: A Secret whose keys become the download's variables, such as `ACCESS_TOKEN` or `ACCESS_KEY_ID`.
      env: {<<: *texts, description: "More variables for the download, such as `ENDPOINT` or `IGNORE_PATTERNS`."}
      storage:
        <<: *quantity
        type: [text, object]
        description: The size of `/workspace`, or a map. The sizes under `dataset` and `model` add up. Default `20Gi`.
        properties:
          size: {<<: *quantity, description: The size of the claim.}
          class: {<<: *object-name, description: "Its StorageClass. With several nodes it must support ReadWriteMany."}
          pvc: {<<: *object-name, description: "A claim that exists, instead of a new one. Each run gets a folder in it."}
          retain:
            type: boolean
            description: Whether the claim outlives the job. Default true with `model`, where the output usually lies.

spec:
  name:
    type: text
    pattern: '^[a-z]([-a-z0-9]*[a-z0-9])?$'
    maxLength: 200
    title: lower-case letters, digits and '-', starting with a letter
    description: >-
      The job's name. Default: the folder's name for `trainjob.yaml`, else the file's stem, in lower case with `-`
      for other characters.
  framework:
    type: string
    enum: [torch, jax, deepspeed, mpi, mlx, xgboost, torchtune, plain]
    x-synonyms: {pytorch: torch, openmpi: mpi, python: plain}
    description: What trains, which decides how the pods find each other and how the script starts.
  nodes:
    type: integer
    minimum: 1
    maximum: 100000
    description: Pods that train. Default 1; for a TPU slice, its hosts.
  accelerator:
    <<: *word
    examples: [cpu, "gpu:1", "h100:8", "a100-80gb:1", "l4:1", v5e-8, v6e-16, v5p-4x4x4]
    x-help: name a profile, as in h100:8, gpu:2 or v5e-8
    description: >-
      A profile, in any letter case: `cpu` (default), `gpu:2`, `h100:8`, `v5e-8`, `v5p-4x4x4`, a cloud's own name, or
      one of the project's. A count is per node. `specc profiles` lists them.
  platform:
    type: string
    enum: [generic, gke, eks, aks]
    x-synonyms: {gcp: gke, aws: eks, azure: aks}
    description: Whose node labels to use. Default `generic`; a TPU or a compute class implies `gke`.
  script:
    <<: *word
    examples: [package.module, "package.module:function", path/file.py]
    description: "`package.module`, `package.module:function` or `path/file.py`, from the project's root."
  command:
    type: array
    items: *text
    minItems: 1
    x-help: write a list, as in [python, train.py]; for a shell, [bash, -c, "..."]
    description: Instead of `script`, the program to run in the image and its arguments, as given.
  args:
    type: [array, object]
    items: {type: [text, array, object]}
    additionalProperties: {type: [text, array, object]}
    x-help: "write a map, as in {epochs: 5}, or a list, as in [--epochs, 5]"
    description: >-
      A list, or a map, emitted sorted: `{amp: false, dims: [8, 4], fast: ""}` gives `--amp=false --dims 8 4 --fast`.
      For a function, its arguments; for torchtune, its settings.
  files: {<<: *words, description: "More files to ship, by glob from the project's root. `**` spans folders."}
  ship: {type: boolean, description: "`false` where the image holds the code. Default `true`."}
  image:
    type: text
    pattern: '^([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]+)?/)?[a-z0-9]([-a-z0-9._/]*[a-z0-9])?(:[A-Za-z0-9_][-A-Za-z0-9_.]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$'
    title: an image's name, such as registry.example.com/team/name:1.0
    x-help: it has no scheme and no spaces, and its path is in lower case
    description: The container image. The default is pinned for each framework, accelerator and Trainer version.
  image_pull_secrets: {type: array, items: *object-name, description: The Secrets that give access to the registry.}
  packages:
    type: array
    items:
      type: text
      pattern: '^[^-\s][^\n]*$'
      title: one requirement, such as flax==0.12.0
      x-help: pip's options and requirements files cannot stand here; an index goes under index_urls
    description: What pip installs before the script starts. Whatever the image already satisfies is kept.
  index_urls:
    type: array
    items: {type: text, pattern: '^(https?|file)://\S+$', title: "an http, https or file URL"}
    description: Package indexes. The first replaces PyPI; the others are extra.
  env:
    type: object
    x-help: "write a map, as in {NCCL_DEBUG: INFO}"
    additionalProperties:
      type: [text, object]
      properties:
        secret: {<<: *reference, description: "`NAME/KEY` of a Secret."}
        config_map: {<<: *reference, description: "`NAME/KEY` of a ConfigMap."}
        field: {<<: *word, description: "A field of the pod, such as `spec.nodeName`."}
    description: Variables by name. A value is text, or a map that names its source.
  env_from:
    type: [array, object]
    items:
      type: object
      x-help: "write {secret: NAME} or {config_map: NAME}"
      properties: &env-source
        secret: {<<: *object-name, description: A Secret.}
        config_map: {<<: *object-name, description: A ConfigMap.}
        prefix: {<<: *word, description: Text to put before each name.}
    properties: *env-source
    x-help: "write [{secret: NAME}] or [{config_map: NAME}]"
    description: Secrets and ConfigMaps whose keys all become variables. One, or a list.
  resources:
    type: object
    properties: &amounts
      cpu: {<<: *quantity, description: "CPUs, such as `4` or `500m`."}
      memory: {<<: *quantity, description: "Memory, such as `16Gi`."}
      ephemeral-storage: {<<: *quantity, description: Scratch space on the node.}
      requests: {type: object, additionalProperties: *quantity, description: What the scheduler reserves.}
      limits: {type: object, additionalProperties: *quantity, description: What the pod may use at most.}
    additionalProperties: *quantity
    description: CPU, memory and any extended resource for each pod, as both request and limit; or the two apart.
  processes:
    type: integer
    minimum: 1
    maximum: 4096
    description: Processes in each pod. Default for torch and MPI, one for each accelerator; otherwise one.
  shm:
    <<: *quantity
    type: [string, integer, boolean]
    description: The size of `/dev/shm`, or `false` for the container's own 64 MB. By default it is mounted from memory.
  volumes:
    type: object
    x-help: "write a map by mount path, as in {/data: {pvc: NAME}}"
    propertyNames:
      pattern: '^/[^:]+$'
      title: a mount path
      x-help: "volumes go by absolute path, as in /data: {pvc: NAME}"
    additionalProperties:
      type: object
      x-help: "name a source, as in {pvc: NAME}"
      properties:
        pvc: {<<: *object-name, description: A PersistentVolumeClaim.}
        secret: {<<: *object-name, description: A Secret.}
        config_map: {<<: *object-name, description: A ConfigMap.}
        host_path: {type: text, pattern: '^/', title: an absolute path, description: A path on the node.}
        nfs:
          type: [string, object]
          pattern: '^\S+:/'
          title: SERVER:/PATH
          description: "`SERVER:/PATH`, or a map."
          properties:
            server: {<<: *word, description: The host.}
            path: {<<: *word, description: The exported path.}
        csi:
          type: object
          description: An inline CSI volume, as in Kubernetes.
          properties:
            driver: {<<: *word, description: "Such as `gcsfuse.csi.storage.gke.io`."}
            volumeAttributes: {<<: *texts, description: The driver's settings.}
            fsType: {<<: *word, description: The file system.}
            readOnly: {type: boolean, description: Whether the driver attaches it read-only.}
            nodePublishSecretRef:
              type: object
              description: The driver's credentials.
              properties: {name: {<<: *object-name, description: A Secret.}}
        empty_dir:
          <<: *quantity
          type: [string, integer, boolean, object]
          description: Scratch space. `{}` or `true`, a size, or a map as in Kubernetes.
          properties:
            medium: {<<: *text, description: "`Memory` for a RAM disk."}
            sizeLimit: {<<: *quantity, description: The most that it may hold.}
        sub_path: {<<: *word, description: The part of the volume to mount.}
        read_only: {type: boolean, description: Whether the mount is read-only.}
    description: Volumes by mount path, each with one source. They reach every pod.
  namespace: {<<: *dns-label, description: "The namespace. Default: the one that the manifests are applied to."}
  service_account: {<<: *object-name, description: The pods' ServiceAccount.}
  node_selector: {<<: *texts, description: "Labels that the nodes must have, besides the profile's."}
  tolerations:
    type: array
    items:
      type: object
      properties:
        key: {<<: *text, description: The taint's key; none means every taint.}
        operator: {type: string, enum: [Exists, Equal], description: "`Equal` (default) also compares the value."}
        value: {<<: *text, description: The taint's value.}
        effect:
          type: string
          enum: [NoSchedule, PreferNoSchedule, NoExecute]
          description: The taint's effect; none means any.
        tolerationSeconds: {type: integer, description: How long the pod stays after a `NoExecute` taint.}
    description: Taints to tolerate, besides the profile's. Layers merge them by key and effect.
  labels: {<<: *texts, change: in place, description: Labels on the TrainJob.}
  annotations: {<<: *texts, change: in place, description: Annotations on the TrainJob.}
  pod_labels: {<<: *texts, description: Labels on the pods.}
  pod_annotations: {<<: *texts, description: Annotations on the pods.}
  capacity:
    type: [string, object]
    choices: [on-demand, spot, preemptible, flex-start]
    x-synonyms: {flex_start: flex-start, on_demand: on-demand}
    properties:
      reservation: {<<: *word, description: "The reservation's name on GKE, its id on EKS."}
      project: {<<: *word, description: The Google Cloud project that shares the reservation.}
    description: "`on-demand` (default), `spot`, `preemptible`, `flex-start` or `{reservation: NAME}`."
  compute_class:
    <<: *dns-label
    type: [text, object]
    properties:
      name: {<<: *dns-label, description: The class's name.}
      create: {type: boolean, description: "Whether specc emits the class, for this accelerator and capacity."}
    description: "A GKE ComputeClass: its name, or `{name: NAME, create: true}`."
  fabric:
    type: [string, object]
    choices: &fabrics [efa, infiniband, rdma, tcpx, tcpxo]
    properties:
      name: {type: string, enum: *fabrics, description: The fabric.}
      networks: {<<: *words, description: "On GKE, the cluster's names for the extra networks, in order."}
    description: "A fast network between nodes: `efa`, `infiniband`, `rdma`, `tcpx` or `tcpxo`. The cluster must be set up for it."
  scheduler:
    type: string
    enum: [kueue, volcano, coscheduling, kai, yunikorn]
    x-synonyms: {kai-scheduler: kai, multikueue: kueue}
    description: The batch scheduler. `queue` alone implies `kueue`.
  queue: {<<: *word, change: "in place with Kueue, else new run", description: The scheduler's queue.}
  priority:
    <<: *object-name
    change: in place with Kueue, else new run
    description: With Kueue a WorkloadPriorityClass, otherwise the pods' PriorityClass.
  topology:
    type: [text, object]
    minLength: 1
    properties:
      required: {<<: *word, description: The level within which all pods must lie.}
      preferred: {<<: *word, description: The level within which they should lie.}
    description: >-
      How close the pods must be. With Kueue a node label or `unconstrained`; with Volcano the highest network tier.
      Alone it is required.
  dataset: {<<: *download, description: "What to download to `/workspace/dataset` before training: a URI, or a map."}
  model: {<<: *download, description: "What to download to `/workspace/model` before training: a URI, or a map."}
  retries:
    type: integer
    minimum: 0
    maximum: 100000
    description: >-
      How often the whole group restarts after a failure; a preemption spends none. Without it, Trainer restarts a
      crashed container alone, up to six times.
  timeout:
    type: text
    pattern: '^([0-9]{1,9}|([0-9]{1,6}(\.[0-9]{1,6})?[dhms])+)$'
    title: a duration such as 90m, 2h or 1d12h
    description: How long the job may take, waiting for nodes included, such as `90m` or `2h`. A bare number is seconds.
  suspend: {type: boolean, change: in place, description: "Hold the job. Not with Kueue, which owns that field."}
  runtime:
    type: [text, object]
    pattern: '^((Cluster)?TrainingRuntime/)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
    title: "NAME, TrainingRuntime/NAME or {publish: NAME}"
    properties:
      publish: {<<: *object-name, description: The name of the ClusterTrainingRuntime to make.}
    description: >-
      By default specc makes a runtime. `NAME` or `TrainingRuntime/NAME` uses one that the cluster has;
      `{publish: NAME}` makes a reusable one.
  patch:
    type: object
    properties:
      container: {type: object, description: Fields of the training container.}
      pod: {type: object, description: Fields of the training pods' spec.}
      runtime: {type: object, description: "Fields of the runtime, from its top: `metadata`, `spec`."}
      trainjob: {type: object, description: "Fields of the TrainJob, from its top: `metadata`, `spec`."}
    description: Any Kubernetes field, merged last and checked like the rest.
  revision: {type: integer, minimum: 1, description: Raise it to run the same job again. Default 1.}
  rerun:
    type: string
    enum: [any-change, spec-change]
    change: none
    description: >-
      What starts a new run of a rendered job: `any-change` (default), or with `spec-change` only an edit to the job's
      own file.
  extends:
    type: [text, array]
    items: *word
    change: by its effect
    description: One base or a list of them, by path from this file; failing that, from the project's root.
  vars: {<<: *variables, change: by its effect, description: "Variables for `{{ expressions }}`."}
  matrix:
    <<: *variables
    change: by its effect
    properties:
      exclude: {type: array, items: *variables, description: Combinations to leave out. An entry may be partial.}
      include:
        type: array
        items: *variables
        description: More combinations, or more variables for those that an entry matches.
    additionalProperties: {type: array, minItems: 1, x-help: "list the values, as in [0.1, 0.01]"}
    description: Lists of values by variable. Each combination is one job.
  when:
    type: [text, array]
    items: *text
    change: by its effect
    description: An expression, or a list of them, that must hold for a job to be made.
  targets:
    type: [text, array, object]
    items: *word
    additionalProperties: {$ref: "#/$defs/layer"}
    change: by its effect
    description: "The targets to render for: a list, or a map to the keys that differ for each. Default: the project's first."

project:
  format:
    type: integer
    enum: [1]
    x-help: a later format needs a later release of specc
    description: The format of the output, 1. A later one may change default images and the launcher, and so job names.
  trainer: {<<: *version, description: The cluster's version of Kubeflow Trainer. Default `2.3`.}
  defaults: {$ref: "#/$defs/layer", description: Spec keys for every job.}
  vars: {<<: *variables, description: Variables for every job.}
  targets:
    type: object
    propertyNames: {pattern: '^[A-Za-z0-9][-A-Za-z0-9_.]*$', title: "a target's name", x-help: "use letters, digits, '-', '_' and '.'"}
    additionalProperties:
      type: object
      properties:
        trainer: {<<: *version, description: This target's version of Kubeflow Trainer.}
        defaults: {$ref: "#/$defs/layer", description: Spec keys for every job of this target.}
        vars: {<<: *variables, description: Variables for every job of this target.}
        runtimes: {<<: *words, description: "This target's runtimes, besides the project's."}
    description: Clusters or stages by name. Each renders into its own folder; the first is the default.
  profiles:
    type: object
    additionalProperties: {$ref: "#/$defs/profile"}
    description: The project's own accelerator profiles by name. Each holds spec keys, and may extend another.
  runtimes:
    <<: *words
    description: >-
      The cluster's own runtimes: their manifests, by path or glob from the project's root, or bare names to take on
      trust.
  rules:
    type: object
    additionalProperties:
      type: [string, boolean]
      enum: [error, warning, "off", false]
      x-synonyms: {warn: warning, ignore: "off", "false": "off"}
    description: "`error`, `warning` or `off`, by rule id. `specc rules` lists them."

profile:
  extends: {<<: *word, description: "The profile that this one builds on, built in or the project's. Default `cpu`."}
  description: {<<: *text, description: What `specc profiles` says of it.}
