"""A repair of a release by random forests, independent of the add-on's own code."""

import numpy as np
from Orange.data import Domain, Table
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import OneHotEncoder


def repair_with_forest(release, min_probability=0.95):
    """Impute unknown cells, and correct known ones from confident out-of-bag predictions."""
    columns = [column for column in release.domain.variables if column.is_discrete]
    cells = np.column_stack([release.get_column(column) for column in columns])
    repaired = cells.copy()
    for index, labels in enumerate(cells.T):
        others = np.nan_to_num(np.delete(cells, index, axis=1), nan=-1)
        features, known = (
            OneHotEncoder(sparse_output=False).fit_transform(others),
            ~np.isnan(labels),
        )
        forest = RandomForestClassifier(40, min_samples_leaf=3, oob_score=True, random_state=0)
        probabilities = forest.fit(features[known], labels[known]).oob_decision_function_
        predictions = forest.classes_[probabilities.argmax(axis=1)]
        repaired[known, index] = np.where(
            probabilities.max(axis=1) >= min_probability, predictions, labels[known]
        )
        if not known.all():
            repaired[~known, index] = forest.predict(features[~known])
    return Table.from_numpy(Domain(columns), repaired)
