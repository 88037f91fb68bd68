from tests.checks.kubernetes.verdicts import table

TestLegacyVolumes = table(
    "pod",
    ("volumes: [{name: a, gcePersistentDisk: {pdName: a}}]", None),
    (
        "volumes: [{name: a, gcePersistentDisk: {pdName: a, partition: 256}}]",
        "volume volumes[0].gcePersistentDisk.partition",
    ),
    ("volumes: [{name: a, rbd: {monitors: [], image: a}}]", "volume volumes[0].rbd.monitors"),
    (
        "volumes: [{name: a, azureDisk: {diskName: a, diskURI: /subscriptions/a}}]",
        "volume volumes[0].azureDisk.diskURI",
    ),
    ("volumes: [{name: a, fc: {targetWWNs: [a]}}]", "volume volumes[0].fc.lun"),
    (
        "volumes: [{name: a, flexVolume: {driver: a, options: {k8s.io/a: b}}}]",
        "volume volumes[0].flexVolume.options.k8s.io/a",
    ),
    ("volumes: [{name: a, iscsi: {targetPortal: a, iqn: a, lun: 0}}]", "volume volumes[0].iscsi.iqn"),
)
