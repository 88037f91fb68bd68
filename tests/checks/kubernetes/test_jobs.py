from tests.checks.kubernetes.verdicts import table

TestJob = table(
    "job",
    ("backoffLimit: 0, activeDeadlineSeconds: 0, selector: {}", None),
    ("backoffLimit: -1", "job-setting backoffLimit"),
    ("completionMode: indexed", "job-setting completionMode"),
    ("completions: null", "job-setting completions"),
    ("parallelism: 100001", "job-setting parallelism"),
    ("maxFailedIndexes: 1", "job-setting maxFailedIndexes"),
    ("backoffLimitPerIndex: 1, maxFailedIndexes: 5", "job-setting maxFailedIndexes"),
    ("backoffLimitPerIndex: 1, completions: 100001", "job-setting maxFailedIndexes"),
    ("backoffLimitPerIndex: 1, completionMode: NonIndexed", "job-setting backoffLimitPerIndex"),
    ("managedBy: kueue", "job-setting managedBy"),
    (
        "podFailurePolicy: {rules: []}, podReplacementPolicy: TerminatingOrFailed",
        "job-setting podReplacementPolicy",
    ),
    ("manualSelector: true", "job-setting manualSelector"),
    ("manualSelector: true, selector: {matchLabels: {a: b}}", "job-setting selector"),
    ("selector: {matchLabels: {a: b}}", "job-setting selector"),
    (
        "podFailurePolicy: {rules: []}, template: {spec: {restartPolicy: OnFailure, "
        "containers: [{name: a, image: a}]}}",
        "restart-policy template.spec.restartPolicy",
    ),
)
