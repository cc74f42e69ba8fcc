"""The tasks of Joint Mining. Each returns a snapshot of the run as it is stored on disk."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from Orange.data import Table

from ...core.rules.ruleset import Rules
from ...core.utils.errors import PrivacyError
from ...core.utils.progress import Progress, scale_progress
from ...io.joint_files import find_state_directory
from ...scripting.joint import JointMiner, PendingStep

type MinerFactory = Callable[..., JointMiner]
"""Creates a `JointMiner` from the keyword argument `state_directory`."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """`pending` is the reply to `received_path`, or the invitation if no run has started."""

    miner: JointMiner
    directory: Path
    pending: PendingStep | None = None
    received_path: str = ""
    saved_path: str = ""
    file_error: str = ""
    invitation_error: str = ""
    outputs: tuple[Rules, Table, Table] | None = None


def load_run(
    create_miner: MinerFactory, directory: Path, received_path: str, progress: Progress
) -> Snapshot:
    """Load the run in `directory`, and prepare the reply to `received_path` unless that is ""."""
    miner, file_error = create_miner(state_directory=directory), ""
    if received_path:
        try:
            # The workflow may have been closed without saving after the previous step.
            if not miner.state and (found := find_state_directory(directory.parent, received_path)):
                miner, directory = create_miner(state_directory=found), found
            pending = miner.prepare_step(received_path, progress)
            if pending.has_reply:
                return Snapshot(miner, directory, pending, received_path)
            miner.complete_step(pending, None, progress)
        except PrivacyError as error:
            file_error = str(error)
    return replace(_build_snapshot(miner, directory, progress), file_error=file_error)


def save_file(snapshot: Snapshot, path: str, progress: Progress) -> Snapshot:
    """Complete the pending step of `snapshot`, and write its file to `path`."""
    assert snapshot.pending is not None
    miner = snapshot.miner
    try:
        miner.complete_step(snapshot.pending, path, scale_progress(progress, 0, 0.95))
    except PrivacyError as error:
        return replace(snapshot, file_error=str(error))
    saved = _build_snapshot(miner, snapshot.directory, scale_progress(progress, 0.95, 1))
    return replace(saved, saved_path=path)


def _build_snapshot(miner: JointMiner, directory: Path, progress: Progress) -> Snapshot:
    if miner.state:
        outputs = miner.build_outputs(progress) if miner.result else None
        return Snapshot(miner, directory, outputs=outputs)
    try:
        return Snapshot(miner, directory, miner.prepare_step(None, progress))
    except PrivacyError as error:  # This party can still answer an invitation.
        return Snapshot(miner, directory, invitation_error=str(error))
