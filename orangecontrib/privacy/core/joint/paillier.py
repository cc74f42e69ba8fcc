"""Paillier encryption of packed counters. Keys, decryption and re-randomization are phe's."""

import secrets
from collections.abc import Sequence

import numpy as np
import phe
from gmpy2 import mpz

from ..utils.progress import Progress, iterate_with_progress, scale_progress
from .blinding import split_bytes

KEY_BITS = 2048
CIPHERTEXT_BYTES = 2 * KEY_BITS // 8
_PLAINTEXT_BITS = KEY_BITS - 1
# With these extra bits, an exponent is within 2^-128 of uniform modulo the order of its base.
_EXPONENT_BITS = KEY_BITS + 128


def generate_primes() -> list[int]:
    """Return the two primes of a new private key, from the operating system's generator."""
    _, key = phe.generate_paillier_keypair(n_length=KEY_BITS)
    return [key.p, key.q]


class CounterLayout:
    """The positions of counters in plaintext blocks. Counter i can reach `max_counts[i]`."""

    def __init__(self, max_counts: Sequence[int]) -> None:
        self._widths = [int(count).bit_length() for count in max_counts]
        self._positions: list[tuple[int, int]] = []  # block index and bit offset
        block, offset = 0, 0
        for width in self._widths:
            if offset + width > _PLAINTEXT_BITS:
                block, offset = block + 1, 0
            self._positions.append((block, offset))
            offset += width
        self.block_count = block + 1

    def pack_counters(self, indices: np.ndarray) -> list[int]:
        """Return the blocks in which the counters at `indices` are 1, and the others 0."""
        blocks = [0] * self.block_count
        for index in indices.tolist():
            block, offset = self._positions[index]
            blocks[block] |= 1 << offset
        return blocks

    def unpack_counters(self, blocks: Sequence[int]) -> list[int]:
        """Return the value of each counter in `blocks`."""
        return [
            blocks[block] >> offset & (1 << width) - 1
            for (block, offset), width in zip(self._positions, self._widths, strict=True)
        ]


class _FixedBasePowers:
    """Powers of an n-th residue `base` modulo `prime` squared, with one product per byte."""

    def __init__(self, base: int, prime: int) -> None:
        self.modulus, self._order = mpz(prime) ** 2, prime - 1
        self._tables: list[list[mpz]] = []
        power = mpz(base) % self.modulus
        for _ in range(-(-prime.bit_length() // 8)):
            table = [mpz(1)]
            for _ in range(256):
                table.append(table[-1] * power % self.modulus)
            power = table.pop()
            self._tables.append(table)

    def compute_power(self, exponent: int) -> mpz:
        digits = (exponent % self._order).to_bytes(len(self._tables), "little")
        power, modulus = mpz(1), self.modulus
        for table, digit in zip(self._tables, digits, strict=True):
            power = power * table[digit] % modulus
        return power


class Encryptor:
    """Encryption by the owner of the private key `primes`.

    A ciphertext is (1 + mn) h^x mod n², where h is a secret random encryption of 0, and x is a new
    full-length random exponent. Like Paillier's r^n, h^x hides m under the decisional composite
    residuosity assumption. The fixed base allows precomputed tables modulo p² and q².
    """

    def __init__(self, primes: Sequence[int]) -> None:
        public_key = phe.PaillierPublicKey(primes[0] * primes[1])
        base = public_key.raw_encrypt(0)
        self._n, self._n_squared = mpz(public_key.n), mpz(public_key.nsquare)
        self._p_powers, self._q_powers = (_FixedBasePowers(base, prime) for prime in primes)
        self._crt_coefficient = pow(self._p_powers.modulus, -1, self._q_powers.modulus)

    def encrypt_block(self, plaintext: int) -> bytes:
        exponent = secrets.randbits(_EXPONENT_BITS)
        p_power = self._p_powers.compute_power(exponent)
        q_power = self._q_powers.compute_power(exponent)
        quotient = (q_power - p_power) * self._crt_coefficient % self._q_powers.modulus
        mask = p_power + quotient * self._p_powers.modulus
        return int((1 + plaintext * self._n) * mask % self._n_squared).to_bytes(CIPHERTEXT_BYTES)


def sum_ciphertexts(
    ciphertexts: Sequence[bytes],
    group_indices: np.ndarray,
    group_memberships: np.ndarray,
    modulus: int,
    progress: Progress,
) -> list[bytes]:
    """Return for each itemset the re-randomized sum of the `ciphertexts` of its rows.

    Row i is in group `group_indices[i]`, and `group_memberships` is a boolean matrix of groups ×
    itemsets. Each group is summed once, for all its itemsets.
    """
    public_key = phe.PaillierPublicKey(modulus)
    n_squared = mpz(public_key.nsquare)
    group_sums = [mpz(1)] * len(group_memberships)
    rows = iterate_with_progress(ciphertexts, scale_progress(progress, 0, 0.1))
    for ciphertext, group in zip(rows, group_indices.tolist(), strict=True):
        group_sums[group] = group_sums[group] * mpz.from_bytes(ciphertext) % n_squared
    sums = []
    for is_member in iterate_with_progress(
        group_memberships.T, scale_progress(progress, 0.1, 1), 1
    ):
        # Without a new encryption of 0, the key's owner could tell which rows were summed.
        total = mpz(public_key.raw_encrypt(0))
        for group in np.flatnonzero(is_member).tolist():
            total = total * group_sums[group] % n_squared
        sums.append(int(total).to_bytes(CIPHERTEXT_BYTES))
    return sums


def decrypt_blocks(ciphertexts: bytes, primes: Sequence[int], progress: Progress) -> list[int]:
    """Decrypt the concatenated `ciphertexts`."""
    key = phe.PaillierPrivateKey(phe.PaillierPublicKey(primes[0] * primes[1]), *primes)
    blocks = iterate_with_progress(split_bytes(ciphertexts, CIPHERTEXT_BYTES), progress, 10)
    return [key.raw_decrypt(int.from_bytes(block)) for block in blocks]
