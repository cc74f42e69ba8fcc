import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from support.joint import (
    THRESHOLDS,
    build_party_tables,
    build_table,
    exchange_messages,
    index_patterns,
    mine_joined,
)

from orangecontrib.privacy import Hierarchy, JointMiner, Node, PrivacyError, mine, score
from orangecontrib.privacy.core.joint import paillier, responder, selection
from orangecontrib.privacy.core.joint.blinding import split_bytes
from orangecontrib.privacy.io.joint_files import STATE_FILE_NAME, encode_record, read_message
from orangecontrib.privacy.scripting.joint import normalize_id
from orangecontrib.privacy.tables.data import build_basket_table

PARTY_PROCESS = """
import json, sys
from Orange.data import Table
from orangecontrib.privacy import JointMiner

for line in sys.stdin:
    party = JointMiner(Table("own.tab"), "id", 0.1, 0.5, state_directory="state")
    received, reply = json.loads(line)
    party.process_message(received, reply) if received else party.create_invitation(reply)
    if party.rules is not None:
        party.rules.save("rules.tab")
    print(flush=True)
"""


class CancelledError(Exception):
    pass


def create_factory(tables, directory, **options):
    """Return a function that creates party 0 or 1 from its stored state."""
    return lambda index: JointMiner(
        tables[index], "id", state_directory=directory / f"state{index}", **THRESHOLDS | options
    )


def read_states(directory):
    return {path: path.read_bytes() for path in directory.glob(f"*/{STATE_FILE_NAME}")}


def assert_equal_to_plain_mining(tables, create_party, **options):
    parties = create_party(0), create_party(1)
    excluded_ids = {*parties[0].excluded_ids, *parties[1].excluded_ids}
    common_ids = set(tables[0].get_column("id")) & set(tables[1].get_column("id"))
    rules = mine_joined(*tables, excluded_ids, **options)
    itemsets = mine_joined(*tables, excluded_ids, **options | {"confidence": None})
    assert rules
    for party in parties:
        assert index_patterns(party.rules) == rules
        assert index_patterns(party.itemsets) == itemsets
        assert party.row_count == len(common_ids - excluded_ids)
        assert party.excluded_count == len(common_ids & excluded_ids)


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    directory, tables = tmp_path_factory.mktemp("run"), build_party_tables()
    create_party = create_factory(tables, directory)
    return tables, create_party, exchange_messages(create_party, directory)


@pytest.mark.parametrize("seed", range(3))
def test_result_equals_plain_mining_without_the_excluded_rows(seed, tmp_path):
    tables = build_party_tables(seed, unusual_count=seed)
    create_party = create_factory(tables, tmp_path)
    assert len(exchange_messages(create_party, tmp_path)) == 4
    assert_equal_to_plain_mining(tables, create_party)
    assert create_party(0).excluded_count == 2 * seed


def test_small_overlap_takes_two_more_files_and_stays_exact(tmp_path):
    tables = build_party_tables(common_count=100, own_counts=(200, 220))
    create_party = create_factory(tables, tmp_path)
    assert len(exchange_messages(create_party, tmp_path)) == 6
    assert_equal_to_plain_mining(tables, create_party)


def test_itemset_that_is_frequent_only_in_the_common_rows_is_found(tmp_path):
    ids = [f"id{row}" for row in range(400)]
    left = build_table(ids[:100], {"left": np.arange(100) < 20})
    right = build_table(ids, {"right": np.arange(400) < 12})
    create_party = create_factory([left, right], tmp_path)
    exchange_messages(create_party, tmp_path)
    assert_equal_to_plain_mining([left, right], create_party)
    assert (frozenset(["right=value1"]),) in index_patterns(create_party(0).itemsets)


def test_counters_that_span_several_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(paillier, "_PLAINTEXT_BITS", 20)
    tables = build_party_tables()
    create_party = create_factory(tables, tmp_path)
    paths = exchange_messages(create_party, tmp_path)
    assert read_message(paths[1])[0].message.block_count > 1
    assert_equal_to_plain_mining(tables, create_party)


@pytest.mark.parametrize("index", [0, 1])
def test_party_without_frequent_items(index, tmp_path):
    tables = build_party_tables(common_count=100, own_counts=(0, 0))
    tables[index] = build_table(tables[index].get_column("id"), {"rare": np.arange(100) % 50})
    create_party = create_factory(tables, tmp_path)
    exchange_messages(create_party, tmp_path)
    assert_equal_to_plain_mining(tables, create_party)


def test_baskets_are_mined(tmp_path):
    ids, bought = [f"id{row}" for row in range(100)], np.arange(100)[:, None] % [2, 5] == 0
    baskets = build_basket_table(["tea", "jam"], sp.csr_array(bought), {"id": ids})
    create_party = create_factory([baskets, build_table(ids, {"x": bought[:, 0]})], tmp_path)
    exchange_messages(create_party, tmp_path)
    rules = index_patterns(create_party(1).rules)
    assert rules[frozenset(["tea"]), frozenset(["x=value1"])][:2] == (0.5, 1)
    party = JointMiner(baskets, "id", state_directory=tmp_path / "other")
    with pytest.raises(PrivacyError, match="Both tables have a column named “jam”, “tea”"):
        party.describe_disclosure(tmp_path / "1.joint")


def test_invited_party_uses_the_thresholds_of_the_invitation(tmp_path):
    tables = build_party_tables()
    factories = [create_factory(tables, tmp_path, support=support) for support in (0.2, 0.9)]
    exchange_messages(lambda index: factories[index](index), tmp_path)
    assert_equal_to_plain_mining(tables, factories[1], support=0.2)


def test_parties_in_separate_processes_share_only_the_files(tmp_path):
    tables, processes = build_party_tables(), []
    environment = os.environ | {"PYTHONPATH": os.getcwd()}
    for index, table in enumerate(tables):
        (directory := tmp_path / str(index)).mkdir()
        table.save(str(directory / "own.tab"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", PARTY_PROCESS]
        processes.append(subprocess.Popen(command, cwd=directory, env=environment, **pipes))
    with processes[0], processes[1]:
        for step in range(5):
            process = processes[step % 2]
            paths = [step and f"../{step}.joint", f"../{step + 1}.joint"]
            print(json.dumps(paths), file=process.stdin, flush=True)
            assert process.stdout.readline() == "\n"
    for index in range(2):
        rules = index_patterns(Table(str(tmp_path / str(index) / "rules.tab")))
        assert rules.keys() == mine_joined(*tables).keys()


def test_rules_can_be_scored(finished_run):
    rules = finished_run[1](0).rules
    hierarchy = Hierarchy().with_ratings({Node("right_first"): {"Privacy": 8}})
    assert set(score(rules, hierarchy).get_column("Sensitivity")) == {0, 8}
    assert rules.attributes == mine(finished_run[0][0], **THRESHOLDS).attributes


def test_files_have_no_ids_and_the_first_two_have_no_values(finished_run):
    contents = [path.read_bytes() for path in finished_run[2]]
    assert not any(b"person-" in content for content in contents)
    assert b"value" not in contents[0] + contents[1]
    assert b"right_" not in b"".join(contents[:3])


def test_blinded_ids_are_sorted_and_ciphertexts_of_equal_rows_differ(finished_run):
    invitation, rows = (read_message(path)[0].message for path in finished_run[2][:2])
    for points in map(split_bytes, (invitation.blinded_ids, rows.blinded_ids)):
        assert points == sorted(points)
    ciphertexts = split_bytes(rows.ciphertexts, paillier.CIPHERTEXT_BYTES)
    assert len(set(ciphertexts)) == len(ciphertexts) == len(finished_run[0][1])
    assert rows.modulus.bit_length() >= 2048


def test_two_runs_share_no_key_blinded_id_or_ciphertext(finished_run, tmp_path):
    def read_chunks(paths):
        messages = [read_message(path)[0].message for path in paths]
        fields = [value for m in messages for value in vars(m).values() if isinstance(value, bytes)]
        return {messages[1].modulus, *split_bytes(b"".join(fields))}

    paths = exchange_messages(create_factory(finished_run[0], tmp_path), tmp_path)
    assert not read_chunks(paths) & read_chunks(finished_run[2])


def test_state_is_private_and_has_no_keys_at_the_end(finished_run):
    for index in range(2):
        state = finished_run[1](index).state
        assert not state.primes and not state.blinding_key
        directory = finished_run[2][0].with_name(f"state{index}")
        modes = [path.stat().st_mode & 0o777 for path in (directory, *directory.iterdir())]
        assert modes == [0o700, 0o600] or os.name == "nt"


def test_rated_values_take_no_part(tmp_path):
    tables = build_party_tables()
    ratings = {
        Node("left_first"): {"Ethics": 7},
        Node("right_second", (), "value2"): {"Privacy": 9},
    }
    factories = [
        create_factory(tables, tmp_path, hierarchy=Hierarchy().with_ratings({node: rating}))
        for node, rating in ratings.items()
    ]
    paths = exchange_messages(lambda index: factories[index](index), tmp_path)
    assert not any(b"left_first" in path.read_bytes() for path in paths)
    withheld = {"left_first=value0", "left_first=value1", "right_second=value2"}
    expected = {
        k: v for k, v in mine_joined(*tables, confidence=None).items() if not k[0] & withheld
    }
    assert index_patterns(factories[0](0).itemsets) == expected


def test_invalid_files_and_cancellation_change_nothing_at_any_step(finished_run, tmp_path):
    tables, reply = build_party_tables(), tmp_path / "reply.joint"

    def cancel_at_the_end(fraction):
        if fraction == 1:
            raise CancelledError

    def check_rejections(party, paths):
        states, content = read_states(tmp_path), paths[-1].read_bytes()
        middle = len(content) // 2
        cases = [
            ("not a Joint Mining file", b""),
            ("not a Joint Mining file", next(iter(states.values()))),
            ("damaged or incomplete", content[:-40]),
            ("damaged", content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]),
            ("another run|not started here", finished_run[2][max(1, len(paths) - 1)].read_bytes()),
            *(("your own file", path.read_bytes()) for path in paths[-2::-2]),
            *(("already been processed", path.read_bytes()) for path in paths[-3::-2]),
        ]
        if len(paths) > 1:
            stale = replace(read_message(paths[-1])[0], previous_digest="0")
            cases.append(("not the reply to your last file", encode_record(stale)))
        for expected, invalid_content in cases:
            (tmp_path / "invalid.joint").write_bytes(invalid_content)
            with pytest.raises(PrivacyError, match=expected):
                party.process_message(tmp_path / "invalid.joint", reply)
        with pytest.raises(CancelledError):
            party.process_message(paths[-1], reply, cancel_at_the_end)
        if len(paths) < 4:
            with pytest.raises(PrivacyError, match="cannot be written"):
                party.process_message(paths[-1], tmp_path / "missing" / "reply.joint")
        assert read_states(tmp_path) == states and not reply.exists()

    create_party = create_factory(tables, tmp_path)
    exchange_messages(create_party, tmp_path, check_rejections)
    assert_equal_to_plain_mining(tables, create_party)


def test_counts_that_do_not_fit_the_rows_are_rejected(tmp_path):
    def check_rejection(party, paths):
        if len(paths) == 3:
            envelope = read_message(paths[-1])[0]
            for ciphertexts in (b"", envelope.message.ciphertexts[::-1]):
                message = replace(envelope.message, ciphertexts=ciphertexts)
                (tmp_path / "invalid").write_bytes(
                    encode_record(replace(envelope, message=message))
                )
                with pytest.raises(PrivacyError, match="do not fit your rows"):
                    party.process_message(tmp_path / "invalid", tmp_path / "reply")

    exchange_messages(create_factory(build_party_tables(), tmp_path), tmp_path, check_rejection)


def test_last_message_can_be_saved_again(finished_run, tmp_path):
    for index in range(2):
        finished_run[1](index).save_last_message(tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == finished_run[2][2 + index].read_bytes()
    with pytest.raises(PrivacyError, match="already has a run"):
        finished_run[1](0).create_invitation(tmp_path / "second")


def test_step_fails_if_another_instance_continued_the_run(tmp_path):
    create_party = create_factory(build_party_tables(), tmp_path)
    party = create_party(0)
    pending = party.prepare_step(None)
    create_party(0).create_invitation(tmp_path / "1.joint")
    with pytest.raises(PrivacyError, match="continued elsewhere"):
        party.complete_step(pending, tmp_path / "other.joint")


def test_table_may_be_reordered_but_not_edited_between_steps(tmp_path):
    tables = build_party_tables()

    def reorder_tables(party, paths):
        if len(paths) == 2:
            edited = tables[0].copy()
            with edited.unlocked():
                edited.X[0, 0] = 1 - edited.X[0, 0]
            with pytest.raises(PrivacyError, match="have changed"):
                create_factory([edited], tmp_path)(0).process_message(paths[-1], tmp_path / "x")
        for index, table in enumerate(tables):
            domain = Domain(table.domain.attributes[::-1], metas=table.domain.metas)
            tables[index] = table[np.roll(np.arange(len(table)), 7)].transform(domain)

    create_party = create_factory(tables, tmp_path)
    exchange_messages(create_party, tmp_path, reorder_tables)
    assert_equal_to_plain_mining(tables, create_party)


@pytest.mark.parametrize(
    "first, second, is_equal",
    [(" Ab1 ", "aB1", True), ("007", "7", True), ("000", "0", True), ("A07", "A7", False)],
)
def test_id_normalization(first, second, is_equal):
    assert (normalize_id(first) == normalize_id(second)) == is_equal


@pytest.mark.parametrize("is_categorical", [False, True])
def test_numeric_or_categorical_ids_match_padded_text(is_categorical, tmp_path):
    codes = np.arange(60)
    labels = list(map(str, codes))
    variable = DiscreteVariable("id", labels) if is_categorical else ContinuousVariable("id")
    domain = Domain([variable, DiscreteVariable("left", ["even", "odd"])])
    left = Table.from_numpy(domain, np.column_stack([codes, codes % 2]))
    right = build_table([f" {code:04d}" for code in codes], {"right": codes % 2})
    create_party = create_factory([left, right], tmp_path)
    exchange_messages(create_party, tmp_path)
    assert create_party(0).row_count == 60 and len(create_party(0).rules) == 4


def test_invalid_ids_and_weights(tmp_path):
    def create_party(ids, weights=None):
        table = build_table(ids, {"x": np.arange(len(ids)) % 2})
        if weights is not None:
            table = Table.from_numpy(table.domain, table.X, metas=table.metas, W=np.array(weights))
        return JointMiner(table, "id", state_directory=tmp_path / "state")

    ids = list(map(str, range(60)))
    with pytest.raises(PrivacyError, match="duplicate ids: “7”"):
        create_party([*ids, "007"])
    with pytest.raises(PrivacyError, match="has 10 rows with an id"):
        create_party(ids[:10])
    with pytest.raises(PrivacyError, match="weight above 1"):
        create_party(ids, [2.0] * 60)
    assert "has 55 rows" in create_party(ids, [0.0] * 5 + [1.0] * 55).describe_disclosure()[1]
    with pytest.warns(UserWarning, match="lack of an id: 2"):
        create_party([*ids, "", " "]).create_invitation(tmp_path / "1.joint")


def test_numeric_ids_beyond_float_precision_are_rejected(tmp_path):
    table = Table.from_numpy(Domain([ContinuousVariable("id")]), np.array([[1e17]]))
    with pytest.raises(PrivacyError, match="Load the column as text"):
        JointMiner(table, "id", state_directory=tmp_path)


def test_equal_column_names_are_rejected_before_encryption(tmp_path):
    table = build_party_tables()[0]
    with pytest.raises(PrivacyError, match="Both tables have a column named “left_first”"):
        exchange_messages(create_factory([table, table], tmp_path), tmp_path)
    assert not (tmp_path / "2.joint").exists()


def test_too_few_common_ids_are_rejected(tmp_path):
    tables = build_party_tables(common_count=20, own_counts=(100, 100))
    with pytest.raises(PrivacyError, match="only 20 ids in common"):
        exchange_messages(create_factory(tables, tmp_path), tmp_path)


def test_too_few_common_rows_for_the_responders_counts_are_rejected(tmp_path):
    ids, rows = [f"id{row}" for row in range(540)], np.arange(300)
    left = build_table(ids[:300], {"left": rows % 2})
    right = build_table(ids[240:], {"first": rows % 4, "second": rows // 4 % 4})
    with pytest.raises(PrivacyError, match="60 rows are too few.*At least 80"):
        exchange_messages(create_factory([left, right], tmp_path, support=0.05), tmp_path)


@pytest.mark.parametrize("max_itemsets, reason", [(2000, "reveal single rows"), (50, "too long")])
def test_refusal_suggests_a_support_that_works(max_itemsets, reason, tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MAX_ITEMSETS", max_itemsets)
    cells = np.random.default_rng(0).integers(2, size=(8, 200))
    table = build_table(map(str, range(200)), {f"x{i}": row for i, row in enumerate(cells)})
    with pytest.raises(PrivacyError, match=f"{reason}. A run at \\d+% support would do") as error:
        JointMiner(table, "id", 0.05, state_directory=tmp_path).describe_disclosure()
    support = int(str(error.value).partition("A run at ")[2].partition("%")[0]) / 100
    assert JointMiner(table, "id", support, state_directory=tmp_path).describe_disclosure()


def test_oversized_reply_is_refused_before_encryption(finished_run, tmp_path, monkeypatch):
    monkeypatch.setattr(responder, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(PrivacyError, match="the reply would have"):
        create_factory(finished_run[0], tmp_path)(1).describe_disclosure(finished_run[2][0])
