import json
from random import Random

import pytest

from tests.support.mutants import mutate

MANIFEST = {"spec": {"nodes": 2, "containers": [{"name": "a", "tty": True}, {"name": "b"}]}}


@pytest.mark.parametrize("structural", [False, True])
def test_a_mutant_is_a_repeatable_changed_copy(structural):
    before = json.dumps(MANIFEST)
    for seed in range(300):
        mutant, edit = mutate(Random(seed), MANIFEST, structural=structural)
        assert json.dumps(mutant) != before == json.dumps(MANIFEST)
        assert (mutant, edit) == mutate(Random(seed), MANIFEST, structural=structural)
