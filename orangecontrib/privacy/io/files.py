"""Open text files, which may be compressed with gzip, and check their size."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from ..core.utils.errors import PrivacyError

MAX_GZIP_BYTES = 250_000_000

type FilePath = str | os.PathLike[str]


def get_format_suffix(path: FilePath) -> str:
    """Return the lower-case extension that identifies the format of `path`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Open a text file without newline translation. A UTF-16 byte-order mark sets the encoding."""
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    except LookupError:
        raise PrivacyError(f"There is no encoding called “{encoding}”.") from None
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as binary:
            is_utf16 = binary.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(binary, "utf-16" if is_utf16 else codec, newline="") as file:
                yield file
    except UnicodeError:
        raise PrivacyError(
            f"{path.name} is not {encoding.upper()} text. Set the Encoding option to the one "
            "that it was saved in; Excel on Windows often uses Windows-1252."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise PrivacyError(f"{path.name} cannot be read: {reason}.") from None


def read_text_start(path: Path, encoding: str) -> str:
    """Return the first 200,000 characters of a text file."""
    with open_text(path, encoding) as file:
        start = file.read(200_000)
        if start.count("\0") * 4 > len(start):  # UTF-16 without a byte-order mark
            raise UnicodeError
    return start


def get_fraction_read(file: io.TextIOWrapper) -> float:
    """Return the position in an open file as a fraction of its size on disk."""
    descriptor = file.fileno()
    return min(1, os.lseek(descriptor, 0, os.SEEK_CUR) / max(1, os.fstat(descriptor).st_size))


def check_file_size(path: Path, max_bytes: int, uncompressed_size: int = 0) -> None:
    """Raise `PrivacyError` if `path` is not a file or its content exceeds `max_bytes`."""
    if not os.path.isfile(path):
        raise PrivacyError(f"There is no file {path}.")
    if path.suffix.lower() == ".gz":
        max_bytes = min(max_bytes, MAX_GZIP_BYTES)
        with open_text(path, "utf-8") as file:  # The size in the gzip trailer is modulo 4 GB.
            uncompressed_size = cast(BinaryIO, file.buffer).seek(max_bytes + 1)
    if max(path.stat().st_size, uncompressed_size) > max_bytes:
        raise PrivacyError(
            f"The content of {path.name} is larger than the limit of {max_bytes / 1e6:,.0f} MB."
        )
