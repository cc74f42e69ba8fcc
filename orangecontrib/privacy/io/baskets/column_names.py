"""Classify columns by their names."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KEYS = _split_words("id ids no nr num number code key ref reference n nummer numero uuid guid idx")
_LABELS = _split_words(
    "name names description desc title label bezeichnung nom nombre libelle naam"
)
_LOCATIONS = _split_words(
    """till register pos terminal lane counter store shop branch outlet location site kasse kassen
    filiale markt caisse magasin caja tienda sucursal cassa negozio kassa winkel"""
)
_STOP_WORDS = _split_words(
    "de du del der of the s list purchased bought ordered sold line main level pos"
)
_TOPICS = {
    "order": _split_words(
        """order transaction trans tran trx txn tx tid basket invoice receipt bill ticket cart
        session visit encounter admission hadm sale sales purchase prescription claim checkout
        bestellung bestell auftrag auftrags rechnung rechnungs beleg bon kassenbon warenkorb
        transaktion commande panier facture pedido factura transaccion compra cesta ordine
        scontrino bestelling zamowienie paragon racun заказ заказа чек 订单 订单号 注文番号"""
    ),
    "person": _split_words(
        """customer cust member user patient client person student respondent subject shopper
        buyer account household case record row index kunde kunden cliente klant"""
    ),
    "item": _split_words(
        """item product prod article sku stock upc ean gtin barcode plu good merchandise drug
        medication medicine diagnosis dx icd symptom procedure movie film book page course tag
        ingredient dish service artikel produkt ware produit producto articulo produto prodotto
        articolo izdelek towar товар 商品 商品名 商品名称"""
    ),
    "items": _split_words(
        """items itemset products articles skus goods groceries purchases contents drugs
        medications diagnoses symptoms movies books pages courses tags ingredients codes produkte
        waren produits productos articulos produtos prodotti producten товары"""
    ),
    "group": _split_words(
        """category subcategory sub categories department dept aisle group subgroup family class
        section type genre chapter kategorie warengruppe gruppe abteilung categorie rayon famille
        categoria departamento reparto категория"""
    ),
    "quantity": _split_words(
        "quantity qty quant count units pieces pcs present menge anzahl quantite qte cantidad "
        "quantita quantidade aantal количество 数量"
    ),
    "other": _split_words(
        """date time datetime timestamp day weekday month year week hour price cost total subtotal
        amount sum revenue discount tax vat currency payment country city region store shop branch
        cashier status age gender sex note notes comment comments remarks email phone address zip
        datum preis betrag prix montant fecha precio importe prezzo"""
    ),
}
_COMPOUND = re.compile(r"(.{3,}?)(id|no|nr|nummer|number|num|code|name|description|bezeichnung)")


def _tokenize_name(name: str) -> set[str]:
    """Split a name such as "InvoiceNo" or "artikelnummer" into lower-case, unaccented words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:80])
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced)).lower()
    tokens: set[str] = set()
    for token in re.findall(r"[^\W\d_]+", plain):
        parts = _COMPOUND.fullmatch(token)
        is_known = parts and any(parts[1] in words for words in (*_TOPICS.values(), _LOCATIONS))
        tokens.update(parts.groups() if parts and is_known else [token])
    return tokens


@lru_cache(maxsize=50_000)
def classify_name(name: str) -> str:
    """Return the topic of a column name: a key of `_TOPICS`, "label", or "" if it is unknown."""
    tokens = _tokenize_name(name)
    nouns = tokens - _KEYS - _LABELS - _STOP_WORDS
    if not nouns:
        if tokens & _LABELS:
            return "label"
        is_id = name == "#" or tokens & {"id", "uuid", "nr", "key"} and not re.search(r"\d", name)
        return "person" if is_id else "item" if tokens == {"code"} else ""
    topics = {topic for topic, words in _TOPICS.items() if nouns & words}
    if "other" in topics:
        return "other"
    if "quantity" in topics or topics == {"items"} and tokens & {"number", "num", "no", "n"}:
        return "quantity"
    if "group" in topics:
        return "other" if topics & {"order", "person"} else "group"
    if nouns.difference(*_TOPICS.values()):
        return topics.pop() if topics in ({"item"}, {"order"}) and tokens & _KEYS else ""
    if topics >= {"order", "item"} and tokens & _KEYS or topics == {"order"} and "line" in tokens:
        return "other"  # a line number, such as order_item_id
    return next(topic for topic in ("items", "item", "order", "person") if topic in topics)


def is_key_name(name: str) -> bool:
    """Return whether a column name denotes codes rather than readable names."""
    return bool(_tokenize_name(name) & (_KEYS | {"sku", "upc", "ean", "gtin", "barcode", "plu"}))


def is_location_name(name: str) -> bool:
    """Return whether a column name denotes a till or a shop."""
    return bool(_tokenize_name(name) & _LOCATIONS)


def find_numbered_names(names: list[str]) -> list[int]:
    """Return the indices of a series of names such as Item 1, Item 2 or Product A, Product B."""
    series: dict[str, dict[int, int]] = {}
    for index, name in enumerate(names):
        if parts := re.fullmatch(r"(\D*?)[ _.#-]*(\d{1,6})|(\w+)[ _]([A-Z])", name):
            stem = (parts[3] or parts[1]).lower()
            series.setdefault(stem, {})[index] = ord(parts[4]) - 64 if parts[4] else int(parts[2])
    longest: list[int] = []
    for stem, members in series.items():
        first = min(members.values())
        if first <= 1 and sorted(members.values()) == list(range(first, first + len(members))):
            if classify_name(stem) in ("item", "items"):
                return list(members)
            if not classify_name(stem) and len(members) > max(1, len(longest)):
                longest = list(members)
    return longest
