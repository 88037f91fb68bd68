from tests.checks.kubernetes.verdicts import table

TestVolumes = table(
    "pod",
    ("volumes: [{name: a}]", None),
    ("volumes: [{name: a_b}]", "volume volumes[0].name"),
    ("volumes: [{name: a}, {name: a}]", "volume volumes[1].name"),
    (
        "volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}]",
        "volume-claim volumes[0].ephemeral.volumeClaimTemplate.spec.resources.requests.storage",
    ),
    ("volumes: [{name: a, emptyDir: {medium: anything}}]", None),
    ("volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]", "volume volumes[0].hostPath"),
    ("volumes: [{name: a, emptyDir: {sizeLimit: -1Gi}}]", "volume volumes[0].emptyDir.sizeLimit"),
    ("volumes: [{name: a, hostPath: {path: /a/../b}}]", "volume volumes[0].hostPath.path"),
    ("volumes: [{name: a, hostPath: {path: /a, type: directory}}]", "volume volumes[0].hostPath.type"),
    ("volumes: [{name: a, secret: {}}]", "volume volumes[0].secret.secretName"),
    (
        "volumes: [{name: a, secret: {secretName: a, defaultMode: 644}}]",
        "volume volumes[0].secret.defaultMode",
    ),
    (
        "volumes: [{name: a, configMap: {name: a, items: [{key: a, path: ..a}]}}]",
        "volume volumes[0].configMap.items[0].path",
    ),
    (
        "volumes: [{name: a, persistentVolumeClaim: {claimName: ''}}]",
        "volume volumes[0].persistentVolumeClaim.claimName",
    ),
    ("volumes: [{name: a, nfs: {server: a, path: a}}]", "volume volumes[0].nfs.path"),
    ("volumes: [{name: a, csi: {driver: a_b}}]", "volume volumes[0].csi.driver"),
    ("volumes: [{name: a, image: {}}]", "volume volumes[0].image.reference"),
    ("volumes: [{name: a, ephemeral: {}}]", "volume volumes[0].ephemeral.volumeClaimTemplate"),
    ("volumes: [{name: a, downwardAPI: {items: [{path: a}]}}]", "volume volumes[0].downwardAPI.items[0]"),
    (
        "volumes: [{name: a, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]}}]",
        "volume volumes[0].downwardAPI.items[0].fieldRef.fieldPath",
    ),
    (
        "volumes: [{name: a, projected: {sources: [{secret: {name: a}, configMap: {name: a}}]}}]",
        "volume volumes[0].projected.sources[0].configMap",
    ),
    (
        "volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: a, expirationSeconds: 60}}]}}]",
        "volume volumes[0].projected.sources[0].serviceAccountToken.expirationSeconds",
    ),
)
