from tests.checks.kubernetes.verdicts import table

TestProbes = table(
    "container",
    ("livenessProbe: {httpGet: {port: http}, successThreshold: 0}", None),
    ("lifecycle: {preStop: {sleep: {seconds: 0}}}", None),
    ("livenessProbe: {}", "probe livenessProbe"),
    ("livenessProbe: {exec: {}}", "probe livenessProbe.exec.command"),
    ("livenessProbe: {tcpSocket: {port: '80'}}", "probe livenessProbe.tcpSocket.port"),
    ("startupProbe: {grpc: {port: 80}, successThreshold: 2}", "probe startupProbe.successThreshold"),
    (
        "readinessProbe: {grpc: {port: 80}, terminationGracePeriodSeconds: 1}",
        "probe readinessProbe.terminationGracePeriodSeconds",
    ),
    ("lifecycle: {preStop: {sleep: {seconds: 31}}}", "probe lifecycle.preStop.sleep.seconds"),
)
