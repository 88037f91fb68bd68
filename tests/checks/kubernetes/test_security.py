from tests.checks.kubernetes.verdicts import table

TestContainerSecurity = table(
    "container",
    ("securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [SYS_ADMIN]}}", None),
    (
        "securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}",
        "security-context securityContext.allowPrivilegeEscalation",
    ),
    (
        "securityContext: {allowPrivilegeEscalation: false, privileged: true}",
        "security-context securityContext.allowPrivilegeEscalation",
    ),
    ("securityContext: {runAsUser: -1}", "security-context securityContext.runAsUser"),
    ("securityContext: {procMount: Unmasked}", "security-context securityContext.procMount"),
    (
        "securityContext: {seccompProfile: {type: Localhost}}",
        "security-context securityContext.seccompProfile.localhostProfile",
    ),
    (
        "securityContext: {appArmorProfile: {type: Unconfined, localhostProfile: a}}",
        "security-context securityContext.appArmorProfile.localhostProfile",
    ),
)

TestPodSecurity = table(
    "pod",
    ("securityContext: {supplementalGroups: [-1]}", "security-context securityContext.supplementalGroups[0]"),
    (
        "securityContext: {seLinuxChangePolicy: MountOption}",
        "security-context securityContext.seLinuxChangePolicy",
    ),
    (
        "securityContext: {sysctls: [{name: Net.a, value: a}]}",
        "security-context securityContext.sysctls[0].name",
    ),
    (
        "hostNetwork: true, securityContext: {sysctls: [{name: net.a, value: a}]}",
        "security-context securityContext.sysctls[0].name",
    ),
    ("hostPID: true, shareProcessNamespace: true", "security-context shareProcessNamespace"),
    ("hostUsers: false, hostIPC: true", "security-context hostIPC"),
    ("os: {name: Linux}", "pod-setting os.name"),
    ("os: {name: windows}, securityContext: {runAsUser: 0}", "security-context securityContext.runAsUser"),
    ("securityContext: {windowsOptions: {hostProcess: true}}", "security-context hostNetwork"),
)
