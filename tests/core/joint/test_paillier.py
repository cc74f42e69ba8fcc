import math

import numpy as np
import phe
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orangecontrib.privacy.core.joint.paillier import (
    KEY_BITS,
    CounterLayout,
    Encryptor,
    decrypt_blocks,
    generate_primes,
    sum_ciphertexts,
)
from orangecontrib.privacy.core.utils.progress import ignore_progress


@pytest.fixture(scope="module")
def primes():
    return generate_primes()


def test_ciphertext_equals_the_textbook_formula(primes, monkeypatch):
    n, base, exponent = math.prod(primes), 12345, 3**1370
    residue = phe.PaillierPublicKey(n).raw_encrypt(0, base)
    monkeypatch.setattr(phe.PaillierPublicKey, "get_random_lt_n", lambda _: base)
    monkeypatch.setattr("secrets.randbits", lambda _: exponent)
    expected = (1 + 42 * n) * pow(residue, exponent, n * n) % (n * n)
    assert int.from_bytes(Encryptor(primes).encrypt_block(42)) == expected


def test_phe_decrypts_extreme_plaintexts(primes):
    plaintexts = [0, 1, 2 ** (KEY_BITS - 1) - 1]
    ciphertexts = b"".join(map(Encryptor(primes).encrypt_block, plaintexts))
    assert decrypt_blocks(ciphertexts, primes, ignore_progress) == plaintexts


def test_sums_are_correct_and_rerandomized(primes):
    ciphertexts = list(map(Encryptor(primes).encrypt_block, [1, 10, 100]))
    memberships = np.array([[True, False, False, False], [True, True, True, False]])
    sums = sum_ciphertexts(
        ciphertexts, np.array([0, 1, 0]), memberships, math.prod(primes), ignore_progress
    )
    assert decrypt_blocks(b"".join(sums), primes, ignore_progress) == [111, 10, 10, 0]
    assert len({*sums, *ciphertexts}) == 7 and int.from_bytes(sums[3]) != 1


@given(st.lists(st.integers(1, 400_000), min_size=1, max_size=300))
def test_counters_hold_their_maximum_without_overflow(max_counts):
    layout = CounterLayout(max_counts)
    units = [layout.pack_counters(np.array([index])) for index in range(len(max_counts))]
    blocks = [
        sum(unit[block] * count for unit, count in zip(units, max_counts, strict=True))
        for block in range(layout.block_count)
    ]
    assert layout.unpack_counters(blocks) == max_counts
    assert max(blocks).bit_length() < KEY_BITS
