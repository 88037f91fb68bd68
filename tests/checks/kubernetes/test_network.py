from tests.checks.kubernetes.verdicts import table

TestPorts = table(
    "container",
    ("ports: [{containerPort: 80}, {containerPort: 80}]", None),
    ("ports: [{containerPort: 0}]", "port ports[0].containerPort"),
    ("ports: [{containerPort: 80, protocol: tcp}]", "port ports[0].protocol"),
    ("ports: [{containerPort: 80, name: '80'}]", "port ports[0].name"),
    ("ports: [{containerPort: 80, name: torch-rendezvous}]", "port ports[0].name"),
    (
        "ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]",
        "port ports[1].hostPort",
    ),
)

TestPodNetwork = table(
    "pod",
    ("dnsConfig: {nameservers: [192.000.2.1], searches: [., a_b.c.]}", None),
    (
        "hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 81}]}]",
        "port containers[0].ports[0].hostPort",
    ),
    (
        "hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 80}, {containerPort: 80}]}]",
        "port containers[0].ports[1].containerPort",
    ),
    ("dnsPolicy: None", "pod-dns dnsPolicy"),
    ("dnsPolicy: HostNet", "pod-dns dnsPolicy"),
    ("dnsConfig: {nameservers: [dns.example.com]}", "pod-dns dnsConfig.nameservers[0]"),
    ("hostAliases: [{ip: 192.0.2.1, hostnames: [A]}]", "pod-dns hostAliases[0].hostnames[0]"),
    ("subdomain: a.b", "pod-dns subdomain"),
)
