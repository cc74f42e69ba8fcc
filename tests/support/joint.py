"""Synthetic party tables for joint mining, and a driver that exchanges the files."""

import numpy as np
from Orange.data import DiscreteVariable, Domain, StringVariable, Table

from orangecontrib.privacy import mine

THRESHOLDS = {"support": 0.1, "confidence": 0.5}


def build_table(ids, columns):
    """Return a table with the text column "id" and the categorical `columns`, by name."""
    variables = [
        DiscreteVariable(name, [f"value{code}" for code in range(int(np.nanmax(codes)) + 1)])
        for name, codes in columns.items()
    ]
    cells = np.column_stack(list(columns.values())).astype(float)
    metas = np.array(list(ids), dtype=object)[:, None]
    return Table.from_numpy(Domain(variables, metas=[StringVariable("id")]), cells, metas=metas)


def build_party_tables(seed=0, common_count=240, own_counts=(30, 50), unusual_count=0):
    """Return two shuffled tables with correlated columns and `common_count` common ids.

    The first `unusual_count` common rows of each table have their own combinations of values.
    """
    random = np.random.default_rng(seed)
    latent = random.integers(2, size=common_count + sum(own_counts))
    tables = []
    for prefix, people in (
        ("left", np.arange(common_count + own_counts[0])),
        ("right", np.delete(np.arange(len(latent)), np.arange(own_counts[0]) + common_count)),
    ):
        first = np.where(random.random(len(people)) < 0.8, latent[people], 1 - latent[people])
        second = random.integers(3, size=len(people)).astype(float)
        columns = {f"{prefix}_first": first.astype(float), f"{prefix}_second": second}
        start = 0 if prefix == "left" else unusual_count
        columns[f"{prefix}_first"][start : start + unusual_count] = np.nan
        order = random.permutation(len(people))
        ids = [f"person-{person:05d}" for person in people[order]]
        tables.append(build_table(ids, {name: codes[order] for name, codes in columns.items()}))
    return tables


def join_tables(left, right, excluded_ids=()):
    """Return the inner join on the column "id", without that column and `excluded_ids`."""
    right_rows = {identifier: row for row, identifier in enumerate(right.get_column("id"))}
    pairs = [
        (row, right_rows[identifier])
        for row, identifier in enumerate(left.get_column("id"))
        if identifier in right_rows and identifier not in excluded_ids
    ]
    left_indices, right_indices = np.array(pairs).T
    domain = Domain([*left.domain.attributes, *right.domain.attributes])
    return Table.from_numpy(domain, np.hstack([left.X[left_indices], right.X[right_indices]]))


def index_patterns(table):
    """Return the measures of each rule or itemset, by its sides as sets of labels."""
    return {
        tuple(frozenset(side.split(", ")) for side in sides): tuple(measures)
        for sides, measures in zip(table.metas, table.X.tolist(), strict=True)
    }


def mine_joined(left, right, excluded_ids=(), **options):
    return index_patterns(mine(join_tables(left, right, excluded_ids), **THRESHOLDS | options))


def exchange_messages(create_party, directory, before_step=lambda party, paths: None):
    """Run the protocol with a new `create_party(index)` for each step. Returns the files."""
    paths = [create_party(0).create_invitation(directory / "1.joint")]
    while True:
        party = create_party(len(paths) % 2)
        before_step(party, paths)
        if not (reply := party.process_message(paths[-1], directory / f"{len(paths) + 1}.joint")):
            return paths
        paths.append(reply)
