from tests.checks.kubernetes.verdicts import table

TestContainer = table(
    "container",
    ("image: Anything Goes", None),
    ("image: null", "container image"),
    ("image: 'train '", "container image"),
    ("name: Node", "container name"),
    ("imagePullPolicy: always", "container imagePullPolicy"),
    ("restartPolicy: Anything", None),
    (
        "resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]",
        "container resizePolicy[0].restartPolicy",
    ),
)

TestContainersOfPod = table(
    "pod",
    ("initContainers: [{name: i, image: a, restartPolicy: Always, startupProbe: {grpc: {port: 80}}}]", None),
    (
        "initContainers: [{name: i, image: a, startupProbe: {grpc: {port: 80}}}]",
        "probe initContainers[0].startupProbe",
    ),
    (
        "initContainers: [{name: i, image: a, restartPolicy: Never}]",
        None,
    ),
    ("initContainers: [{name: node, image: a}]", "container initContainers[0].name"),
    ("containers: []", "container containers"),
    ("ephemeralContainers: [{name: a, image: a}]", "container ephemeralContainers"),
)
