"""What a header declares, in words."""

from ..spec.card import cuda_target
from ..spec.catalogue import Header


def describe(header: Header) -> dict[str, str]:
    """A header's row of the catalogue."""
    limits = header.participants
    return {
        "barrier": header.name,
        "family": header.family.name,
        "summary": header.summary,
        "orders": header.orders,
        "backends": " ".join(header.backends),
        "min_arch": cuda_target(header.min_arch),
        "participants": f"{limits[0]}..{limits[-1]} {header.family.participants_are}",
        "tunables": ", ".join(f"{k}={'|'.join(map(str, v))}" for k, v in header.tunables.items()),
    }
