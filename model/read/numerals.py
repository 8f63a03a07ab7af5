"""The ways to write a number: with either decimal mark, in another radix, or with a unit."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wavelut.model.arrays import Floats

from .layout import NUMBER

PREFIXES = {"p": -12, "n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "c": -2, "k": 3, "M": 6, "G": 9}
_SPICE = PREFIXES | {"f": -15, "K": 3, "Meg": 6, "meg": 6, "MEG": 6, "": 0}
_DIGITS = r"[-+\x{2212}]?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?"
_UNIT = r"[\pL°℃][\pL°/²³·]{0,11}(?:/\pL+\^?[23])?"
_WITH_UNIT = rf"^(?P<digits>{_DIGITS})[\s\x{{a0}}]?(?P<unit>{_UNIT})$"
# C's and Verilog's marks of a radix.
_MARKED = r"^[-+]?(0[xX][0-9a-fA-F_]+|0b[01_]+|[0-9]*'[hH][0-9a-fA-F_]+|[0-9]*'[bB][01_]+)$"


def decimals(cells: pa.Array, mark: str | None = None) -> Floats:
    """NaN for a cell that is no decimal number. Only with a known `mark` may digits be grouped."""
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    if pc.any(pc.or_(pc.starts_with(cells, "("), pc.ends_with(cells, "-"))).as_py():
        cells = pc.replace_substring_regex(cells, r"^\((\d[\d.,]*)\)$", r"-\1")
        cells = pc.replace_substring_regex(cells, r"^(\d[\d.,]*)-$", r"-\1")
    if mark:
        other = ".,".replace(mark, "")
        group = rf"[{other}'\x{{2019}} \x{{a0}}\x{{202f}}]"
        grouped = rf"^[-+]?[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+([{mark}][0-9]+)?$"
        plain = pc.replace_substring_regex(cells, group, "")
        cells = pc.if_else(pc.match_substring_regex(cells, grouped), plain, cells)
        cells = pc.if_else(pc.match_substring(cells, other), None, cells)
    if pc.match_substring(cells, "D").true_count:  # Fortran's exponent
        cells = pc.replace_substring_regex(cells, r"([.,][0-9]+)D([-+])", r"\1E\2")
    cells = pc.if_else(pc.match_substring_regex(cells, NUMBER), cells, None)
    return np.array(pc.cast(pc.replace_substring(cells, ",", "."), pa.float64()))


def whole_numbers(cells: pa.Array, radix: int | None = None) -> Floats:
    """Cells in a `radix`, or else those that name their own, such as 0x1F and 8'h1F."""

    def parse(cell: str) -> float:
        cell = re.sub("[0-9]*'[hH]", "0x", re.sub("[0-9]*'[bB]", "0b", cell.removesuffix("h")))
        try:
            return float(int(cell, radix or 0))
        except (ValueError, OverflowError):
            return np.nan

    if not radix:
        cells = pc.if_else(pc.match_substring_regex(cells, _MARKED), cells, "")
    return _each(cells, parse)


def _each(cells: pa.Array, parse: Callable[[str], float]) -> Floats:
    encoded = cells.fill_null("").dictionary_encode()
    return np.array(list(map(parse, encoded.dictionary.to_pylist())), float)[encoded.indices]


def split_units(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The digits and the unit of each cell such as `1.9 V`, and null for any other."""
    digits, units = pc.extract_regex(cells, _WITH_UNIT).flatten()
    return digits, units


def common_unit(units: Sequence[str]) -> str:
    """The one unit, or that to which all add a prefix, such as V for mV and kV. Else ''."""
    for unit in sorted(units, key=len)[:1] + [own[1:] for own in units[:1] if own[1:]]:
        if all(power_between(own, unit) is not None for own in units):
            return unit
    return ""


def power_between(unit: str, other: str) -> int | None:
    """The power of ten that one `unit` is of the `other`, if they differ by a prefix at most."""

    def readings(text: str) -> dict[str, int]:
        is_prefixed = text[1:] and text[0] in PREFIXES and text[-1] not in "²³"
        return {text: 0} | ({text[1:]: PREFIXES[text[0]]} if is_prefixed else {})

    own, others = readings(unit), readings(other)
    return next((own[base] - others[base] for base in own if base in others), None)


def are_prefixes(units: Sequence[str]) -> bool:
    """Whether these are multipliers, as in 4.7k and 100n. Alone, m is a unit."""
    return set(units) <= set(PREFIXES) - {"c"} and bool(set(units) - {"m"})


def in_unit(values: Floats, units: pa.Array, wanted: str) -> Floats:
    """NaN for a value whose unit measures something else. Without a `wanted` one, they multiply."""

    def power(unit: str) -> float:
        found = power_between(unit, wanted) if wanted else PREFIXES.get(unit)
        return np.nan if found is None else found

    powers = _each(units, power)
    # Ten to a negative power is not exact, so 12 mV is a quotient.
    return values * 10 ** np.maximum(powers, 0) / 10 ** np.maximum(-powers, 0)


def spice_number(text: str) -> str:
    """A number that may end in a prefix, such as 4.7K or 10m, written plainly. Else ''."""
    found = re.fullmatch(r"([-+]?[0-9.]+)(?:[eE]([-+]?[0-9]{1,3}))?(\w*)", text)
    if not found or found[3] not in _SPICE or not re.match(NUMBER, found[1]):
        return ""
    return f"{found[1]}e{int(found[2] or 0) + _SPICE[found[3]]}"
