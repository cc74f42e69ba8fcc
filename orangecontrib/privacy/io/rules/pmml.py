"""The AssociationModel of PMML, versions 2.0 to 4.4."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree import ElementTree

import numpy as np

from ...core.rules.ruleset import Rules
from ...core.utils.errors import PrivacyError
from ...tables.rule_layout import ANTECEDENT, CONSEQUENT, ITEMSET
from ...tables.rules import compute_measures
from ..files import FilePath
from ..saving import replace_atomically

SIGNATURE = re.compile(r"\A\s*<(?:\?xml|!|(?:\w+:)?PMML\b)")
_MEASURES = ("support", "confidence", "lift")


def parse_rows(text: str) -> Iterator[list[str]]:
    """Yield a header and the rules, or the itemsets of a model that has no rules."""
    if "<!DOCTYPE" in text:  # Entities can only be declared there.
        raise PrivacyError("A PMML file with a DOCTYPE declaration or entities is not accepted.")
    try:
        (model,) = ElementTree.fromstring(text).findall(".//{*}AssociationModel")
        labels = {item.attrib["id"]: _get_label(item) for item in model.iterfind("{*}Item")}
        itemsets = {
            itemset.attrib["id"]: ", ".join(
                labels[ref.attrib["itemRef"]] for ref in itemset.iterfind("{*}ItemRef")
            )
            for itemset in model.iterfind("{*}Itemset")
        }
        rules = model.findall("{*}AssociationRule")
        yield [ANTECEDENT, CONSEQUENT, *map(str.title, _MEASURES)] if rules else [ITEMSET]
        yield from ([] if rules else ([itemset] for itemset in itemsets.values()))
        for rule in rules:
            sides = (itemsets[rule.attrib[side]] or "{}" for side in ("antecedent", "consequent"))
            yield [*sides, *(rule.get(measure, "") for measure in _MEASURES)]
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise PrivacyError(
            f"The file is not PMML with one valid AssociationModel ({error})."
        ) from None


def _get_label(item: ElementTree.Element) -> str:
    field, category = item.get("field"), item.get("category")
    has_category = field and category and field != "item"
    return f"{field}={category}" if has_category else item.get("mappedValue", item.attrib["value"])


def write_pmml(rules: Rules, path: FilePath) -> None:
    """Write counted rules. The minimum support and confidence are those of the weakest rule."""

    def add_element(parent: ElementTree.Element, tag: str, **values: object) -> ElementTree.Element:
        return ElementTree.SubElement(parent, tag, {key: str(v) for key, v in values.items()})

    measures = compute_measures(rules)
    itemsets = np.union1d(rules.left, rules.right)
    members = rules.itemsets.members[itemsets]
    items = np.unique(members[members >= 0])
    root = ElementTree.Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    add_element(root, "Header")
    dictionary = add_element(root, "DataDictionary")
    model = add_element(
        root,
        "AssociationModel",
        functionName="associationRules",
        numberOfTransactions=rules.n_rows,
        minimumSupport=measures["Support"].min(),
        minimumConfidence=measures["Confidence"].min(),
        numberOfItems=len(items),
        numberOfItemsets=len(itemsets),
        numberOfRules=len(rules),
    )
    schema = add_element(model, "MiningSchema")
    for name, usage in ("transaction", "group"), ("item", "active"):
        add_element(dictionary, "DataField", name=name, optype="categorical", dataType="string")
        add_element(schema, "MiningField", name=name, usageType=usage)
    for item in items:
        add_element(model, "Item", id=item, value=rules.items[item].label)
    for itemset, row in zip(itemsets, members, strict=True):
        element = add_element(model, "Itemset", id=itemset)
        for item in row[row >= 0]:
            add_element(element, "ItemRef", itemRef=item)
    for index, (left, right) in enumerate(zip(rules.left, rules.right, strict=True)):
        values = {measure: measures[measure.title()][index] for measure in _MEASURES}
        add_element(model, "AssociationRule", antecedent=left, consequent=right, **values)
    ElementTree.indent(root)
    with replace_atomically(path) as temporary:
        ElementTree.ElementTree(root).write(temporary, encoding="utf-8", xml_declaration=True)
