"""Our own headers pass with no favours, and each of their fences, acquires and releases is needed."""

import re

import pytest

from barrierlab.checking.mutation import mutate
from barrierlab.spec.catalogue import find

HEADERS = [header for header in find() if header.needs != "nvshmem"]
# These order through instructions that have no weaker form, or order nothing.
WITHOUT_MUTANTS = set()
# Fences that only ptxas's present ways make necessary. test_onchip.py holds them by their SASS.
NEEDED_BY_THE_ASSEMBLER = set()


def is_wrapper(header):
    """Of a vendor's primitive, whose fences are not ours to choose."""
    libraries = r"cooperative_groups|vendor_grid_sync|around_grid_sync|<cuda/"
    return bool(header.needs or re.search(libraries, header.path.read_text()))


@pytest.mark.parametrize("header", [h for h in HEADERS if not is_wrapper(h)], ids=lambda h: h.name)
def test_every_mutant_is_caught(header):
    mutations = mutate(header, 200)
    assert bool(mutations) == (header.name not in WITHOUT_MUTANTS)
    lived = [str(each) for each in mutations if not each.caught_as]
    assert lived == []
