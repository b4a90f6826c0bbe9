"""The catalogue as a table."""

import pandas as pd

from ..spec.catalogue import Selection, find
from .facts import describe


def barriers(selection: Selection = "*") -> pd.DataFrame:
    """One row for each barrier that `selection` names."""
    return pd.DataFrame(map(describe, find(selection)))
