from tests.checks.kubernetes.verdicts import table

TestResources = table(
    "container",
    ("resources: {limits: {cpu: 1, a.b/gpu: 2}, requests: {cpu: 1000m, a.b/gpu: 2000m}}", None),
    ("resources: {limits: {cpu: 100u}, requests: {cpu: 900u}}", None),
    ("resources: {requests: {kubernetes.io/a: 500m}}", None),
    ("resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi}}", None),
    (
        "resources: {limits: {memory: 1G}, requests: {memory: 1Gi}}",
        "request-above-limit resources.requests.memory",
    ),
    ("resources: {limits: {cpu: -1}}", "resource-amount resources.limits.cpu"),
    ("resources: {limits: {gpu: 1}}", "resource-name resources.limits.gpu"),
    ("resources: {limits: {storage: 1}}", "resource-name resources.limits.storage"),
    ("resources: {limits: {A.b/gpu: 1}}", "resource-name resources.limits.A.b/gpu"),
    ("resources: {limits: {requests.a/gpu: 1}}", "resource-name resources.limits.requests.a/gpu"),
    ("resources: {limits: {a.b/gpu: 500m}}", "extended-resource resources.limits.a.b/gpu"),
    ("resources: {requests: {a.b/gpu: 1}}", "extended-resource resources.requests.a.b/gpu"),
    (
        "resources: {limits: {a.b/gpu: 2}, requests: {a.b/gpu: 1}}",
        "extended-resource resources.requests.a.b/gpu",
    ),
    ("resources: {limits: {hugepages-2Mi: 2Mi}}", "resource-amount resources.limits.hugepages-2Mi"),
    ("resources: {limits: {cpu: 1, hugepages-2Mi: 3Mi}}", "resource-amount resources.limits.hugepages-2Mi"),
    (
        "resources: {requests: {cpu: 1, hugepages-2Mi: 2Mi}}",
        "resource-amount resources.requests.hugepages-2Mi",
    ),
    ("resources: {limits: {cpu: 1, hugepages-big: 0}}", "resource-name resources.limits.hugepages-big"),
    ("resources: {claims: [{name: a}]}", "resource-claim resources.claims[0].name"),
)
