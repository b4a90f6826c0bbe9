"""Putting a site in its folder, where only files that an earlier build wrote are ever replaced."""

import hashlib
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ..spec.errors import LabError
from ..spec.paths import replace_file

# Lists the hash and the name of each file that was written, as sha256sum does.
MANIFEST = ".barrierlab-site"


def require_site_or_empty(folder: Path) -> None:
    """A checkout of a branch for Pages, with nothing yet published, counts as empty."""
    if not folder.exists() or (folder / MANIFEST).exists():
        return
    if not folder.is_dir() or {path.name for path in folder.glob("[!.]*")} - {"CNAME"}:
        raise LabError(f"{folder} holds something other than a report: choose another --site")


def publish(files: Mapping[str, bytes], folder: Path) -> None:
    """Nothing of the old site changes until all of the new one is on the disk."""
    require_site_or_empty(folder)
    old = _written_earlier(folder)
    for name in files:
        path = folder / name
        blocked = [part for part in path.parents if part.is_file()]
        if name not in old and (path.is_symlink() or path.exists()):
            blocked.append(path)
        if blocked:
            raise LabError(
                f"{blocked[0]} is not as barrierlab wrote it, and the site needs its place: "
                "move it away, or choose another --site"
            )
    new = {name: _hash(content) for name, content in files.items()}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".barrierlab-") as scratch:
        staged = {name: Path(scratch, str(index)) for index, name in enumerate(files)}
        for name, path in staged.items():
            path.write_bytes(files[name])
        # If the build is cut short here, the next one still knows both sites' files as its own.
        _write_manifest(folder, [*old.items(), *new.items()])
        for name, path in staged.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)
    for name in old.keys() - new.keys():
        (folder / name).unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it still holds something
                (folder / parent).rmdir()
    _write_manifest(folder, list(new.items()))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _write_manifest(folder: Path, entries: list[tuple[str, str]]) -> None:
    lines = (f"{digest}  {name}\n" for name, digest in sorted({*entries}))
    replace_file(folder / MANIFEST, "".join(lines).encode())


def _is_plain_file(folder: Path, name: str) -> bool:
    path = folder.resolve() / name
    return path.is_file() and path.resolve() == path and path.is_relative_to(folder.resolve())


def _written_earlier(folder: Path) -> dict[str, str]:
    """The hashes of the files that are still as a build left them, by name."""
    if not (folder / MANIFEST).exists():
        return {}
    if not (text := (folder / MANIFEST).read_text(errors="replace")):
        return {name: _hash((folder / name).read_bytes()) for name in _linked_files(folder)}
    return {
        name: digest
        for digest, name in re.findall(r"(?m)^(\w{64})  (.+)$", text)
        if _is_plain_file(folder, name) and _hash((folder / name).read_bytes()) == digest
    }


def _linked_files(folder: Path) -> set[str]:
    """A site with an empty manifest is its pages, from the first, and the files that they link."""
    found: set[str] = set()
    waiting = ["index.html"]
    while waiting:
        if (name := waiting.pop()) in found or not _is_plain_file(folder, name):
            continue
        if name.endswith(".html"):
            page = (folder / name).read_text(errors="replace")
            if " · barrierlab</title>" in page:
                found.add(name)
                waiting += map(unquote, re.findall(r'(?:href|src)="([^"#:]+)[#"]', page))
        elif name == "style.css" or name.startswith(("figures/", "data/", "source/")):
            found.add(name)
    return found
