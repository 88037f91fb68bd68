from tests.checks.kubernetes.verdicts import table

TestFailurePolicy = table(
    "job",
    ("podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}", None),
    ("podFailurePolicy: {rules: [{action: Ignore}]}", "pod-failure-policy podFailurePolicy.rules[0]"),
    (
        "podFailurePolicy: {rules: [{action: FailIndex, onPodConditions: [{type: A}]}]}",
        "pod-failure-policy podFailurePolicy.rules[0].action",
    ),
    (
        "podFailurePolicy: {rules: [{action: Count, onExitCodes: {operator: In, values: [2, 1]}}]}",
        "pod-failure-policy podFailurePolicy.rules[0].onExitCodes.values",
    ),
    (
        "podFailurePolicy: {rules: [{action: Count, onExitCodes: {operator: In, values: [0]}}]}",
        "pod-failure-policy podFailurePolicy.rules[0].onExitCodes.values[0]",
    ),
    (
        "podFailurePolicy: {rules: [{action: Count, onExitCodes: {operator: In, values: [1], containerName: a}}]}",
        "pod-failure-policy podFailurePolicy.rules[0].onExitCodes.containerName",
    ),
)

TestSuccessPolicy = table(
    "job",
    ("successPolicy: {rules: [{succeededIndexes: '0,2-3', succeededCount: 3}]}", None),
    (
        "successPolicy: {rules: [{succeededIndexes: '0,2-3', succeededCount: 4}]}",
        "success-policy successPolicy.rules[0].succeededCount",
    ),
    (
        "successPolicy: {rules: [{succeededIndexes: '4'}]}",
        "success-policy successPolicy.rules[0].succeededIndexes",
    ),
    (
        "successPolicy: {rules: [{succeededIndexes: '1-1'}]}",
        "success-policy successPolicy.rules[0].succeededIndexes",
    ),
    (
        "successPolicy: {rules: [{succeededIndexes: '0, 1'}]}",
        "success-policy successPolicy.rules[0].succeededIndexes",
    ),
    ("successPolicy: {rules: []}", "success-policy successPolicy.rules"),
    (
        "successPolicy: {rules: [{succeededCount: 1}]}, completionMode: NonIndexed",
        "success-policy successPolicy",
    ),
)
