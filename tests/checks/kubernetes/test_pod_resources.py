from tests.checks.kubernetes.verdicts import table

TestPodResources = table(
    "pod",
    (
        "resources: {limits: {cpu: 2}}, containers: [{name: a, image: a, "
        "resources: {limits: {cpu: 2}}}], initContainers: [{name: i, image: a, "
        "resources: {limits: {cpu: 2}}}]",
        None,
    ),
    (
        "resources: {limits: {cpu: 3}}, containers: [{name: a, image: a, "
        "resources: {limits: {cpu: 2}}}], initContainers: [{name: i, image: a, "
        "restartPolicy: Always, resources: {limits: {cpu: 2}}}]",
        "request-above-limit resources.limits.cpu",
    ),
    (
        "resources: {requests: {cpu: 1}}, containers: [{name: a, image: a, resources: {limits: {cpu: 2}}}]",
        "request-above-limit resources.requests.cpu",
    ),
    (
        "resources: {limits: {cpu: 1}}, containers: [{name: a, image: a, "
        "resources: {limits: {cpu: 2}, requests: {cpu: 1}}}]",
        "request-above-limit containers[0].resources.limits.cpu",
    ),
    ("resources: {limits: {a.b/gpu: 1}}", "resource-name resources.limits.a.b/gpu"),
    ("resources: {claims: [{name: a}]}", "resource-claim resources.claims"),
    ("resourceClaims: [{name: a}]", "resource-claim resourceClaims[0]"),
    (
        "resourceClaims: [{name: a, resourceClaimName: A}]",
        "resource-claim resourceClaims[0].resourceClaimName",
    ),
    (
        "resourceClaims: [{name: a, resourceClaimName: a}], containers: [{name: a, "
        "image: a, resources: {claims: [{name: a}, {name: a, request: b}]}}]",
        "resource-claim containers[0].resources.claims[1].name",
    ),
)
