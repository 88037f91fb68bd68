from specc.checks.kubernetes import check_env
from tests.checks.kubernetes.verdicts import table

TestEnv = table(
    "container",
    ("env: [{name: 1 odd.name!}, {name: A}, {name: A}]", None),
    ("env: [{name: A, valueFrom: {fieldRef: {fieldPath: spec.host}}}]", None),
    ("env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1000}}}]", None),
    ("envFrom: [{prefix: '1', secretRef: {name: a-}}]", None),
    ("env: [{name: ''}]", "env-var env[0].name"),
    ("env: [{name: A=b}]", "env-var env[0].name"),
    ("env: [{name: É}]", "env-var env[0].name"),
    (
        "env: [{name: A, value: b, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]",
        "env-var env[0].valueFrom",
    ),
    ("env: [{name: A, valueFrom: {}}]", "env-var env[0].valueFrom"),
    (
        "env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: a}}}]",
        "env-var env[0].valueFrom",
    ),
    (
        "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]",
        "env-var env[0].valueFrom.fieldRef.fieldPath",
    ),
    (
        "env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.phase}}}]",
        "env-var env[0].valueFrom.fieldRef.fieldPath",
    ),
    (
        "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.a.b/gpu}}}]",
        "env-var env[0].valueFrom.resourceFieldRef.resource",
    ),
    (
        "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024}}}]",
        "env-var env[0].valueFrom.resourceFieldRef.divisor",
    ),
    (
        "env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a/b}}}]",
        "env-var env[0].valueFrom.secretKeyRef.key",
    ),
    (
        "env: [{name: A, valueFrom: {configMapKeyRef: {key: a}}}]",
        "env-var env[0].valueFrom.configMapKeyRef.name",
    ),
    ("envFrom: [{prefix: A}]", "env-var envFrom[0]"),
)


def test_no_message_shows_a_value():
    env = [{"name": "A=hunter2"}, {"name": "A", "value": "hunter2", "valueFrom": {}}]
    findings = list(check_env(env, ("env",)))
    assert {finding.path[:2] for finding in findings} == {("env", 0), ("env", 1)}
    assert "hunter2" not in repr(findings)
