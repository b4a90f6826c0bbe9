"""Every fence, acquire and release of ours is needed: without it, the checker objects."""

from pathlib import Path

import pytest

from barrierlab.checking.mutation import mutate
from barrierlab.spec.catalogue import find


@pytest.mark.parametrize(
    "header", [header for header in find() if "host" in header.backends], ids=lambda h: h.name
)
def test_every_mutant_is_caught(header):
    assert [str(mutation) for mutation in mutate(header) if not mutation.caught_as] == []


def test_each_fence_is_dropped_and_narrowed():
    changes = sorted(mutation.change for mutation in mutate(find("grid/counter")[0]))
    assert changes == [
        "drop this acquire fence",
        "drop this release fence",
        "narrow this acquire fence to cluster scope",
        "narrow this release fence to cluster scope",
    ]


def test_a_needless_fence_is_found():
    (header,) = find(Path(__file__).parent / "correct/wide_ticket.cuh")
    lived = {mutation.where for mutation in mutate(header, 100) if not mutation.caught_as}
    assert "wide_ticket.cuh:9" in lived and "wide_ticket.cuh:15" not in lived
