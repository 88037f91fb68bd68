from tests.checks.kubernetes.verdicts import table

TestMounts = table(
    "pod",
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: v, "
        "mountPath: a}, {name: v, mountPath: b}]}]",
        None,
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: w, mountPath: a}]}]",
        "volume-mount containers[0].volumeMounts[0].name",
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: v, "
        "mountPath: a}, {name: v, mountPath: a}]}]",
        "volume-mount containers[0].volumeMounts[1].mountPath",
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: a, subPath: /b}]}]",
        "volume-mount containers[0].volumeMounts[0].subPath",
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: v, "
        "mountPath: a, subPath: b, subPathExpr: c}]}]",
        "volume-mount containers[0].volumeMounts[0].subPathExpr",
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: v, "
        "mountPath: a, mountPropagation: Bidirectional}]}]",
        "volume-mount containers[0].volumeMounts[0].mountPropagation",
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeMounts: [{name: v, "
        "mountPath: a, recursiveReadOnly: Enabled}]}]",
        "volume-mount containers[0].volumeMounts[0].recursiveReadOnly",
    ),
    (
        "volumes: [{name: v}], containers: [{name: a, image: a, volumeDevices: [{name: v, devicePath: a}]}]",
        "volume-mount containers[0].volumeDevices[0].name",
    ),
)
