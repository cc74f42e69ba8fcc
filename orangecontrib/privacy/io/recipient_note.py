"""The text file that accompanies a release. It names no secret, column or threshold."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from pathlib import Path

from .files import FilePath

_TITLE = "NOTE FOR THE RECIPIENT"


def get_note_path(release_path: FilePath) -> Path:
    """Return the path of the note: "release.csv.note.txt" for "release.csv"."""
    return Path(f"{release_path}.note.txt")


def write_note(path: Path, file_name: str, sha256: str, paragraphs: Iterable[str]) -> None:
    """Write the note of the file `file_name`, whose digest is `sha256`."""
    blocks = [_TITLE, f"File: {file_name}\nSHA-256: {sha256}"]
    blocks += [textwrap.fill(paragraph, 90, break_on_hyphens=False) for paragraph in paragraphs]
    path.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def remove_note(release_path: FilePath) -> None:
    """Delete the note of an earlier release at `release_path`. Any other file is left."""
    path = get_note_path(release_path)
    if path.is_file() and path.read_bytes().startswith(_TITLE.encode()):
        path.unlink()
