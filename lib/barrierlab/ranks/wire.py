"""Messages from the ranks to whoever started mpiexec, as marked lines of their standard output."""

import base64
import os
import pickle
from typing import Any

_MARK = b"barrierlab-message:"


def send(kind: str, value: object) -> None:
    os.write(1, b"\n" + _MARK + base64.b64encode(pickle.dumps((kind, value))) + b"\n")


def parse(line: bytes) -> tuple[str, Any]:
    """A line that is no message, such as a library's warning, has the kind `output`."""
    text, mark, encoded = line.partition(_MARK)
    if not mark:
        return "output", text.decode(errors="replace").strip()
    kind, value = pickle.loads(base64.b64decode(encoded))
    return kind, value
