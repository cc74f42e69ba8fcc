"""The registry of hiding methods. The first is the default."""

from ..utils.errors import PrivacyError
from .methods import association_removal, least_damage
from .methods.published import cr, cr2, gih, iga, maxfia, minfia, naive
from .options import ASSOCIATION_REMOVAL, LEAST_DAMAGE
from .result import Method

METHODS: dict[str, Method] = {
    ASSOCIATION_REMOVAL: association_removal.METHOD,
    LEAST_DAMAGE: least_damage.METHOD,
    "gih": gih.METHOD,
    "cr": cr.METHOD,
    "cr2": cr2.METHOD,
    "naive": naive.METHOD,
    "minfia": minfia.METHOD,
    "maxfia": maxfia.METHOD,
    "iga": iga.METHOD,
}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise PrivacyError(f'Unknown method "{name}". Expected one of: {", ".join(METHODS)}.')
    return METHODS[name]
