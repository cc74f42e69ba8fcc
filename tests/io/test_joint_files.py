import hashlib

import pytest

from orangecontrib.privacy import PrivacyError
from orangecontrib.privacy.core.joint.messages import (
    MAX_FILE_BYTES,
    Envelope,
    Invitation,
    ItemsetList,
    PartyState,
    Result,
)
from orangecontrib.privacy.io import joint_files

INVITATION = Envelope("run", "", Invitation(0.1, 0.8, ["âge\n"], b"\n" * 64))
RESULT = Envelope("run", "previous", Result(2, ItemsetList([["a", "b"]], [[], [0]]), [60, 30]))


@pytest.mark.parametrize(
    "envelope", [INVITATION, RESULT, Envelope("", "", Invitation(1, None, [], b""))]
)
def test_message_round_trip(envelope, tmp_path):
    content = joint_files.encode_record(envelope)
    (tmp_path / "file").write_bytes(content)
    digest = hashlib.sha256(content[:-32]).hexdigest()
    assert joint_files.read_message(tmp_path / "file") == (envelope, digest)


@pytest.mark.parametrize(
    "envelope, old, new, expected",
    [
        (INVITATION, b"message 1", b"message 2", "another version"),
        (INVITATION, b"0.1", b"7.0", "content is invalid"),
        (INVITATION, b"0.1", b"NaN", "content is invalid"),
        (INVITATION, b"0.8", b'"8"', "content is invalid"),
        (INVITATION, b'"stop":64', b'"stop":63', "content is invalid"),
        (INVITATION, b'"Invitation"', b'"PartyState"', "content is invalid"),
        (INVITATION, b'"run_id"', b'"other"', "content is invalid"),
        (INVITATION, b'"run"', b"[" * 100_000, "content is invalid"),
        (RESULT, b"[0]]", b"[1]]", "content is invalid"),
        (RESULT, b"[60,30]", b"[60]", "content is invalid"),
        (RESULT, b"[60,30]", b"[60,90]", "content is invalid"),
    ],
    ids=range(11),
)
def test_invalid_content_with_a_valid_checksum_is_rejected(envelope, old, new, expected, tmp_path):
    body = joint_files.encode_record(envelope)[:-32].replace(old, new)
    (tmp_path / "file").write_bytes(body + hashlib.sha256(body).digest())
    with pytest.raises(PrivacyError, match=expected):
        joint_files.read_message(tmp_path / "file")


def test_missing_and_oversized_files_are_rejected(tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(PrivacyError, match="There is no file"):
            joint_files.read_message(path)
    with open(tmp_path / "large", "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(PrivacyError, match="over the limit of 250 MB"):
        joint_files.read_message(tmp_path / "large")


def test_deleting_the_state_keeps_other_files(tmp_path):
    state = PartyState("run", True, INVITATION.message, "digest", primes=[2**1024, 3])
    joint_files.write_state(tmp_path, state)
    assert joint_files.read_state(tmp_path) == state
    (tmp_path / "other").touch()
    joint_files.delete_state(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["other"]
