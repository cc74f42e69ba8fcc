"""Joint mining, beside the same protocol with phe's stock `encrypt`, in CPU seconds.

Both use phe to decrypt and to re-randomize. The baseline is not run in full: stock `encrypt` is
timed on every hundredth plaintext of the run, and scaled to all of them.
"""

import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from .harness import DATA, ROOT, format_number, print_row, print_table_header

SAMPLING_INTERVAL = 100


def split_adult(row_count):
    """Return the first seven and the last six columns of Adult, in opposite row orders."""
    import numpy as np
    from Orange.data import Domain, StringVariable, Table

    adult = Table(str(DATA / "adult.csv"))[:row_count]
    ids = np.arange(len(adult)).astype(str).astype(object)[:, None]
    return [
        Table.from_numpy(
            Domain(adult.domain.attributes[columns], metas=[StringVariable("id")]),
            adult.X[rows, columns],
            metas=ids[rows],
        )
        for columns, rows in ((slice(7), slice(None)), (slice(7, None), slice(None, None, -1)))
    ]


def measure_run(title, tables, confidence):
    """Print the times and sizes of one run at 10% support."""
    import phe

    from orangecontrib.privacy import JointMiner
    from orangecontrib.privacy.core.joint.paillier import KEY_BITS, Encryptor

    public_key, _ = phe.generate_paillier_keypair(n_length=KEY_BITS)
    encrypt_block, seconds, calls = Encryptor.encrypt_block, Counter(), Counter()

    def time_call(name, function, *arguments):
        start = time.process_time()
        result = function(*arguments)
        seconds[name] += time.process_time() - start
        calls[name] += 1
        return result

    def encrypt_with_timing(encryptor, plaintext):
        if calls["own"] % SAMPLING_INTERVAL == 0:
            time_call("stock", public_key.encrypt, plaintext % public_key.max_int)
        return time_call("own", encrypt_block, encryptor, plaintext)

    def run_step(index):
        state_directory = directory / f"state{index % 2}"
        party = JointMiner(
            tables[index % 2], "id", 0.1, confidence, state_directory=state_directory
        )
        received, reply = directory / f"{index}.joint", directory / f"{index + 1}.joint"
        party.process_message(received, reply) if index else party.create_invitation(reply)
        return party, party.rules

    with (
        TemporaryDirectory() as name,
        patch.object(Encryptor, "encrypt_block", encrypt_with_timing),
    ):
        directory = Path(name)
        for index in range(5):
            party, rules = time_call(index, run_step, index)
        largest_size = max(path.stat().st_size for path in directory.glob("*.joint"))
    seconds[1] -= seconds["stock"]
    step_seconds = [seconds[index] for index in range(5)]
    total = sum(step_seconds)
    baseline = total - seconds["own"] + seconds["stock"] * calls["own"] / calls["stock"]
    print_row(
        title,
        party.row_count,
        party.excluded_count,
        len(rules),
        " + ".join(map(format_number, step_seconds)),
        format_number(total),
        format_number(baseline),
        f"{format_number(baseline / total)}×",
        f"{largest_size / 1e6:.1f} MB",
    )


def main():
    from Orange.data import Table

    print_table_header(
        "Joint mining at 10% support, in CPU seconds",
        *("Tables", "Rows mined", "Left out", "Rules", "Steps", "Total"),
        *("Stock phe, scaled from a sample", "Speed-up", "Largest file"),
    )
    paths = [ROOT / "tutorials" / "data" / f"joint-{name}.csv" for name in ("clinic", "employer")]
    measure_run("Lesson", [Table(str(path)) for path in paths], 0.6)
    measure_run("Adult, first tenth", split_adult(3_256), 0.8)
    measure_run("Adult", split_adult(None), 0.8)
