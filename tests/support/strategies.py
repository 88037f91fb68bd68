"""Hypothesis strategies for text, data and valid specs."""

from hypothesis import strategies as st

AWKWARD = [
    *"yes No on OFF y n true null ~ = << 1.10 3e-5 1e3 0755 0x1F 0o7 089 1_000 12:30 2026-01-02 .inf .5 -1 +1".split(),
    *["", " ", " a", "a ", "a: b", "a #b", "- a", "? a", "a:", "[a]", "{a}", "*a", "&a", "!a", "|", ">", "%a", "@a"],
    *["'", '"', "\\", "$$", "$(X)", "${X}", "$", "`id`", "; rm", "é", "😀", "\t", "\x85", "\u2028", "\ufeff", "\x7f"],
    *["\n", "a\n", "a\n\n", "\na", " a\nb", "a\n b\n", "\ta\n", "a \nb", "a\r\nb", "---\n...\n", "# a\n", "a\n \n"],
]
_any_text = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=12)
texts = st.sampled_from(AWKWARD) | st.lists(st.sampled_from(AWKWARD) | _any_text, max_size=3).map("".join)
plain_texts = texts.filter(lambda text: "{{" not in text)
data = st.recursive(
    texts | st.integers(-(2**40), 2**40) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts.filter(lambda k: k != "<<"), inner, max_size=3),
    max_leaves=12,
)

words = st.from_regex(r"[a-z]([a-z0-9-]{0,8}[a-z0-9])?", fullmatch=True)
_labels = st.dictionaries(
    words | words.map("example.com/{}".format), words | st.sampled_from(["", "1", "yes"]), max_size=2
)
_reference = st.builds("{}/{}".format, words, words)
_volume = st.one_of(
    *(st.fixed_dictionaries({key: words}) for key in ("pvc", "secret", "config_map")),
    st.sampled_from([{"empty_dir": {}}, {"empty_dir": "1Gi"}, {"host_path": "/mnt"}, {"nfs": "nas:/export"}]),
    st.fixed_dictionaries({"csi": st.fixed_dictionaries({"driver": st.just("csi.example.com")})}),
    st.fixed_dictionaries({"pvc": st.just("shared"), "sub_path": words, "read_only": st.booleans()}),
)
_COMMON = {
    "name": words | st.just("n" * 70),
    "namespace": words,
    "args": st.lists(plain_texts.filter(":".__ne__), max_size=3) | st.dictionaries(words, plain_texts, max_size=3),
    "env": st.dictionaries(
        st.from_regex(r"V_[A-Z]{1,4}", fullmatch=True),
        plain_texts | st.fixed_dictionaries({"secret": _reference}) | st.just({"field": "spec.nodeName"}),
        max_size=3,
    ),
    "packages": st.lists(st.sampled_from(["flax", "optax>=0.2", "a[b]; python_version>'3'"]), max_size=2),
    "resources": st.sampled_from([{"cpu": "500m"}, {"cpu": 0.5, "memory": "2Gi"}, {"requests": {"cpu": 1}}]),
    "shm": st.sampled_from([True, False, "1Gi"]),
    "volumes": st.dictionaries(words.map("/mnt/{}".format), _volume, max_size=3),
    "labels": _labels,
    "pod_labels": _labels,
    "annotations": st.dictionaries(words, plain_texts, max_size=2),
    "pod_annotations": st.dictionaries(words, plain_texts, max_size=2),
    "node_selector": _labels,
    "tolerations": st.lists(st.fixed_dictionaries({"key": words, "operator": st.just("Exists")}), max_size=2),
    "service_account": words,
    "image_pull_secrets": st.lists(words, max_size=2),
    "revision": st.integers(1, 5),
}
_OWN_RUNTIME_ONLY = {
    "env_from": st.lists(st.fixed_dictionaries({"secret": words}), max_size=2),
    "retries": st.integers(0, 3),
    "scheduler": st.sampled_from(["volcano", "coscheduling", "yunikorn"]),
    "priority": words,
    "runtime": st.fixed_dictionaries({"publish": words}),
    "patch": st.sampled_from([{"pod": {"hostIPC": True}}, {"container": {"workingDir": "/work"}}]),
}
_QUEUED_OR_FED = [
    {},
    {"queue": "q", "topology": "topology.kubernetes.io/zone"},
    {"queue": "q", "scheduler": "kai"},
    {"queue": "q", "model": {"uri": "hf://a/b", "secret": "hf", "storage": {"pvc": "models"}}},
    {"dataset": {"uri": "s3://a/b", "storage": {"pvc": "corpora"}}},
]
_PROGRAMS = [{"script": "train"}, {"script": "train.py"}, {"command": ["run", "$HOME"]}, {"script": "x", "ship": False}]
_GPUS = [
    {},
    {"nodes": 12},
    {"nodes": 2, "accelerator": "gpu:1"},
    {"nodes": 101, "accelerator": "H100:1", "platform": "gke", "capacity": "spot"},
    {"nodes": 2, "accelerator": "l4:1", "platform": "eks"},
]
_TPUS = [{"accelerator": "v5e-8"}, {"accelerator": "v5p-4x4x4"}, {"accelerator": "v6e-8", "nodes": 1}]


@st.composite
def specs(draw, version="2.3"):
    """For a project that has the script `train`."""
    frameworks = ["torch", "jax", "plain", "mpi", "deepspeed", "mlx", *(["xgboost"] if version > "2.1" else [])]
    framework = draw(st.sampled_from(frameworks))
    hardware = draw(st.sampled_from(_GPUS + (_TPUS if framework in ("torch", "jax") else [])))
    has_stock = framework == "torch" or (framework in ("jax", "xgboost") and version > "2.1")
    spec = {"framework": framework, **hardware, **draw(st.sampled_from(_PROGRAMS))}
    if has_stock and draw(st.booleans()):
        spec["runtime"] = f"{framework}-distributed"
    else:
        spec |= draw(st.fixed_dictionaries({}, optional=_OWN_RUNTIME_ONLY))
        spec |= {} if "scheduler" in spec else draw(st.sampled_from(_QUEUED_OR_FED))
    return spec | draw(st.fixed_dictionaries({}, optional=_COMMON))
