"""The message files and the state file of joint mining.

A file has a signature line, a line of JSON, a binary section, and the SHA-256 hash of all that.
The JSON has the fields of a dataclass, with each `bytes` value as a range of the binary section.
"""

import hashlib
import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeAliasType, get_args, get_origin

from ..core.joint.messages import MAX_FILE_BYTES, Envelope, PartyState
from ..core.utils.errors import PrivacyError
from .files import FilePath
from .saving import replace_atomically

MESSAGE_SUFFIX = ".joint"
STATE_FILE_NAME = "private.state"

_SIGNATURES = {Envelope: b"Orange3-Privacy joint message ", PartyState: b"Orange3-Privacy state "}
_VERSION = b"1\n"
_DIGEST_BYTES = 32


def encode_record(record: Envelope | PartyState) -> bytes:
    """Return the content of the file that stores `record`."""
    binary = bytearray()

    def encode_value(value: Any) -> Any:
        if isinstance(value, bytes):
            binary.extend(value)
            return {"start": len(binary) - len(value), "stop": len(binary)}
        return {"type": type(value).__name__, **vars(value)}

    header = json.dumps(record, default=encode_value, separators=(",", ":")).encode()
    content = b"".join([_SIGNATURES[type(record)], _VERSION, header, b"\n", binary])
    return content + hashlib.sha256(content).digest()


def get_digest(content: bytes) -> str:
    """Return the hash at the end of the file `content`, which identifies the file."""
    return content[-_DIGEST_BYTES:].hex()


def read_message(path: FilePath) -> tuple[Envelope, str]:
    """Return the content and the digest of a message file."""
    advice = "Ask the other side to save and send its last file again."
    return _read_record(Path(path), Envelope, MAX_FILE_BYTES, advice)


def read_state(directory: Path) -> PartyState | None:
    """Return the state that is stored in `directory`, or None if no run has started."""
    path = directory / STATE_FILE_NAME
    if not path.exists():
        return None
    return _read_record(path, PartyState, 2 * MAX_FILE_BYTES, "Start a new run.")[0]


def write_state(directory: Path, state: PartyState) -> None:
    """Replace the state in `directory` atomically. Only the owner can read it."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        directory.chmod(0o700)
    except OSError as error:
        raise PrivacyError(f"The keys cannot be stored in {directory}: {error.strerror}.") from None
    with replace_atomically(directory / STATE_FILE_NAME) as temporary:
        temporary.chmod(0o600)
        temporary.write_bytes(encode_record(state))


def delete_state(directory: Path) -> None:
    """Delete the state in `directory`, and the directory if it has no other files."""
    try:
        (directory / STATE_FILE_NAME).unlink(missing_ok=True)
        if directory.is_dir() and not any(directory.iterdir()):
            directory.rmdir()
    except OSError as error:
        raise PrivacyError(f"{directory} cannot be deleted: {error.strerror}.") from None


def find_state_directory(parent: Path, message_path: FilePath) -> Path | None:
    """Return the subdirectory of `parent` whose run awaits the message at `message_path`."""
    envelope, _ = read_message(message_path)
    for path in parent.glob(f"*/{STATE_FILE_NAME}") if envelope.previous_digest else ():
        try:
            state = read_state(path.parent)
        except PrivacyError:
            continue
        if state and get_digest(state.saved_file) == envelope.previous_digest:
            return path.parent
    return None


def _read_record[T](path: Path, kind: type[T], max_bytes: int, advice: str) -> tuple[T, str]:
    """Read a record of type `kind` and its digest. `advice` ends the message for a damaged file."""
    try:
        if not path.is_file():
            raise PrivacyError(f"There is no file {path}.")
        if path.stat().st_size > max_bytes:
            raise PrivacyError(f"{path.name} is over the limit of {max_bytes / 1e6:,.0f} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise PrivacyError(f"{path.name} cannot be read: {error.strerror}.") from None
    signature = _SIGNATURES[kind]
    if not content.startswith(signature):
        raise PrivacyError(f"{path.name} is not a Joint Mining file. {advice}")
    body = memoryview(content)[:-_DIGEST_BYTES]
    if hashlib.sha256(body).hexdigest() != get_digest(content):
        raise PrivacyError(f"{path.name} is damaged or incomplete. {advice}")
    if not content.startswith(_VERSION, len(signature)):
        raise PrivacyError(f"{path.name} is from another version of Orange3-Privacy.")
    try:
        header_start = len(signature) + len(_VERSION)
        header_end = content.index(b"\n", header_start)
        header = json.loads(content[header_start:header_end])
        return _decode_value(header, kind, body[header_end + 1 :]), get_digest(content)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise PrivacyError(f"{path.name} is damaged: its content is invalid. {advice}") from None


def _decode_value(value: Any, kind: Any, binary: memoryview) -> Any:
    """Convert the JSON `value` to the annotated type `kind`, or raise `TypeError`."""
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    if isinstance(kind, TypeAliasType):
        return _decode_value(value, kind.__value__, binary)
    if isinstance(kind, UnionType):
        name = value["type"] if isinstance(value, dict) else type(value).__name__
        options = {option.__name__: option for option in get_args(kind)}
        return _decode_value(value, options.get(name, get_args(kind)[0]), binary)
    if get_origin(kind) is list and isinstance(value, list):
        (element_kind,) = get_args(kind)
        return [_decode_value(element, element_kind, binary) for element in value]
    if kind is bytes:
        return bytes(binary[value["start"] : value["stop"]])
    if isinstance(kind, type) and is_dataclass(kind) and value["type"] == kind.__name__:
        return kind(*(_decode_value(value[f.name], f.type, binary) for f in fields(kind)))
    raise TypeError(f"Expected {kind}, not {type(value).__name__}.")
