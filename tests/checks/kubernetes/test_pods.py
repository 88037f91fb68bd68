from tests.checks.kubernetes.verdicts import table

TestPod = table(
    "pod",
    ("serviceAccountName: a.b, serviceAccount: A, schedulerName: Any Thing", None),
    ("serviceAccountName: A", "pod-setting serviceAccountName"),
    ("priorityClassName: High", "pod-setting priorityClassName"),
    ("runtimeClassName: ''", "pod-setting runtimeClassName"),
    ("activeDeadlineSeconds: 0", "pod-setting activeDeadlineSeconds"),
    ("overhead: {cpu: 1}", "pod-setting overhead"),
    ("schedulingGates: [{name: a}, {name: a}]", "pod-setting schedulingGates[1].name"),
    ("schedulingGates: [{name: a}], nodeName: a", "pod-setting nodeName"),
    ("restartPolicy: Always", "restart-policy restartPolicy"),
    ("restartPolicy: null", "restart-policy restartPolicy"),
)

TestPodMetadata = table(
    "template",
    ("metadata: {name: Ignored!, labels: {a: ''}}", None),
    ("metadata: {labels: {a: b/c}}", "label metadata.labels.a"),
    ("metadata: {labels: {controller-uid: a}}", "job-setting metadata.labels.controller-uid"),
    ("metadata: {labels: {job-name: a}}", "job-setting metadata.labels.job-name"),
    ("metadata: {finalizers: [keep]}", "ownership metadata.finalizers[0]"),
    (
        "metadata: {annotations: {kubernetes.io/config.mirror: a}}",
        "annotation metadata.annotations.kubernetes.io/config.mirror",
    ),
    (
        "metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: '01'}}",
        "annotation metadata.annotations.controller.kubernetes.io/pod-deletion-cost",
    ),
)
