import pytest
from Orange.classification import KNNLearner
from Orange.clustering import KMeans
from Orange.data import ContinuousVariable, Domain, Table
from Orange.data.util import SharedComputeValue
from Orange.preprocess import Continuize, Discretize, impute
from Orange.projection import PCA
from Orange.widgets.data import owfeatureconstructor, owsplit

from orangecontrib.privacy.tables.lineage import find_source_names

IRIS = Table("iris")
FEATURE_NAMES = {variable.name for variable in IRIS.domain.attributes}


def test_raw_column_has_no_sources():
    assert find_source_names(IRIS.domain[0]) == set()


def test_transformations_are_followed_transitively():
    renamed = Discretize()(IRIS).domain[0].renamed("band")
    indicator = Continuize()(IRIS.transform(Domain([renamed]))).domain[0]
    assert find_source_names(indicator) == {"band", "sepal length"}


def test_formula_reads_its_arguments():
    descriptor = owfeatureconstructor.ContinuousDescriptor("x", "sepal_length * petal_width", 1)
    (variable,) = owfeatureconstructor.construct_variables([descriptor], IRIS)
    assert find_source_names(variable) == {"sepal length", "petal width"}


def test_split_reads_the_text_column():
    zoo = Table("zoo")
    splitter = owsplit.SplitColumnOneHot(zoo, zoo.domain["name"], "a")
    variable = ContinuousVariable("x", compute_value=owsplit.OneHotStrings(splitter, "be"))
    assert find_source_names(variable) == {"name"}


def test_principal_component_reads_the_features_only():
    assert find_source_names(PCA(n_components=2)(IRIS).domain[0]) == FEATURE_NAMES


def test_cluster_label_reads_the_features():
    variable = ContinuousVariable("x", compute_value=KMeans(n_clusters=2).get_model(IRIS))
    assert find_source_names(variable) >= FEATURE_NAMES


def test_imputed_column_reads_the_inputs_of_the_model():
    variable = impute.Model(KNNLearner())(IRIS, IRIS.domain.class_var)
    assert find_source_names(variable) == FEATURE_NAMES | {"iris"}


def read_by_name(table):
    return table.get_column("sepal length")


@pytest.mark.parametrize(
    "compute_value", [read_by_name, SharedComputeValue(read_by_name, IRIS.domain[1])]
)
def test_arbitrary_function_has_undetermined_sources(compute_value):
    variable = ContinuousVariable("x", compute_value=compute_value)
    assert find_source_names(variable) is None
    assert find_source_names(variable.renamed("y")) is None
