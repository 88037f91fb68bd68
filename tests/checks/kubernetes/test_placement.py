from tests.checks.kubernetes.verdicts import table

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

TestPlacement = table(
    "pod",
    ("tolerations: [{operator: Exists}, {key: a}]", None),
    ("tolerations: [{effect: NoSchedule}]", "toleration tolerations[0].key"),
    ("tolerations: [{key: a, operator: Exists, value: b}]", "toleration tolerations[0].value"),
    ("tolerations: [{key: a, effect: noSchedule}]", "toleration tolerations[0].effect"),
    ("tolerations: [{key: a, tolerationSeconds: 1}]", "toleration tolerations[0].tolerationSeconds"),
    ("nodeSelector: {a: b c}", "label nodeSelector.a"),
    (f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: [{{}}]}}}}}}", None),
    (
        f"affinity: {{nodeAffinity: {{{REQUIRED}: {{nodeSelectorTerms: []}}}}}}",
        f"affinity affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms",
    ),
    (
        f"affinity: {{nodeAffinity: {{{PREFERRED}: [{{weight: 0, preference: {{}}}}]}}}}",
        f"affinity affinity.nodeAffinity.{PREFERRED}[0].weight",
    ),
    (
        f"affinity: {{nodeAffinity: {{{PREFERRED}: [{{weight: 1, "
        "preference: {matchExpressions: [{key: a, operator: In}]}}]}}",
        f"affinity affinity.nodeAffinity.{PREFERRED}[0].preference.matchExpressions[0].values",
    ),
    (
        f"affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: ''}}]}}}}",
        f"affinity affinity.podAffinity.{REQUIRED}[0].topologyKey",
    ),
    (
        f"affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: a, matchLabelKeys: [a]}}]}}}}",
        f"affinity affinity.podAffinity.{REQUIRED}[0].matchLabelKeys",
    ),
    (
        f"affinity: {{podAffinity: {{{REQUIRED}: [{{topologyKey: a, matchLabelKeys: [job-name], "
        "labelSelector: {matchLabels: {job-name: a}}}]}}",
        f"affinity affinity.podAffinity.{REQUIRED}[0].matchLabelKeys[0]",
    ),
    (
        "topologySpreadConstraints: [{maxSkew: 0, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]",
        "affinity topologySpreadConstraints[0].maxSkew",
    ),
)
