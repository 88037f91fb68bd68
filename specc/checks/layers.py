"""What a layer says to no effect."""

from collections.abc import Iterator

from specc.diagnostics import WARNING, Diagnostic, Rule
from specc.resolve.drafts import Draft
from specc.resolve.job import Job
from specc.shape import spec_schema

UNUSED_VARIABLE = Rule("unused-variable", WARNING, "No expression reads this variable, so it changes nothing.")
EMPTY_TOLERATIONS = Rule(
    "empty-tolerations", WARNING, "Tolerations merge by key, so an empty list keeps those of the lower layers."
)


def check_layers(draft: Draft, job: Job) -> Iterator[Diagnostic]:
    # An unread `seed` may just make copies of a job, but an unread `nodes` was meant to set that key.
    for name in sorted((draft.member.naming.keys() & spec_schema().root["properties"].keys()) - draft.scope.used):
        axes = (axis for layer in reversed(draft.layers) if (axis := layer.find(("matrix", name))))
        help = f'a matrix sets variables, not keys: add {name}: "{{{{ {name} }}}}"'
        yield UNUSED_VARIABLE.at(next(axes, draft.spec).key_span, f"nothing reads the variable {name}", help)
    if job.values.get("tolerations"):
        *lower, last = (layer.value["tolerations"] for layer in job.stack.layers if "tolerations" in layer.value)
        if lower and last.value == []:
            yield EMPTY_TOLERATIONS.at(last.span, "an empty list removes no toleration", "to remove all, write null")
