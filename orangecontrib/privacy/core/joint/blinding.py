"""Private matching of row identifiers by commutative Diffie-Hellman blinding on Curve25519."""

import hashlib
import os
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from nacl import bindings, exceptions

from ..utils.errors import PrivacyError
from ..utils.progress import Progress

POINT_BYTES = 32
_BATCH_SIZE = 500


def generate_blinding_key() -> bytes:
    """Return a secret scalar from the operating system's generator."""
    return secrets.token_bytes(POINT_BYTES)


def split_bytes(data: bytes, size: int = POINT_BYTES) -> list[bytes]:
    """Split `data` into consecutive chunks of `size` bytes."""
    return [data[start : start + size] for start in range(0, len(data), size)]


def blind_ids(ids: Sequence[str], run_id: str, key: bytes, progress: Progress) -> list[bytes]:
    """Hash each of `ids` to a curve point that depends on `run_id`, and multiply it by `key`."""

    def blind_id(identifier: str) -> bytes:
        digest = hashlib.sha256(f"{run_id}:{identifier}".encode()).digest()
        point = bindings.crypto_core_ed25519_from_uniform(digest)
        # X25519 multiplies three times as fast as Ed25519.
        return bindings.crypto_scalarmult(key, bindings.crypto_sign_ed25519_pk_to_curve25519(point))

    return _map_in_threads(blind_id, ids, progress)


def blind_points(points: bytes, key: bytes, progress: Progress) -> list[bytes]:
    """Multiply each of the concatenated `points` by `key`."""
    try:
        return _map_in_threads(
            lambda point: bindings.crypto_scalarmult(key, point), split_bytes(points), progress
        )
    except exceptions.CryptoError:
        raise PrivacyError("The file has an invalid blinded id. Ask for it again.") from None


def _map_in_threads[T](
    function: Callable[[T], bytes], values: Sequence[T], progress: Progress
) -> list[bytes]:
    """Apply `function` to `values` on all cores. libsodium releases the GIL."""
    results: list[bytes] = []
    executor = ThreadPoolExecutor(os.cpu_count())
    try:
        batches = batched(values, _BATCH_SIZE)
        for batch in executor.map(lambda batch: list(map(function, batch)), batches):
            progress(len(results) / len(values))
            results += batch
    finally:
        executor.shutdown(cancel_futures=True)
    return results
