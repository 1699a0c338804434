"""From what the user typed to the columns that they meant."""

import re
from collections.abc import Iterable, Sequence

from knn_excel.errors import KnnError, did_you_mean
from knn_excel.table.block import Block, listed_names
from knn_excel.table.words import NEW, SCALED, folded, spaced
from knn_excel.xlsx.refs import area_of, column_of

_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")


def header_named(typed: str, names: Iterable[str]) -> str | None:
    wanted = folded(typed)
    return next((name for name in names if folded(name) == wanted), None)


def find_column(typed: str, block: Block) -> str | None:
    """Return the column with that header or, failing that, that letter."""
    if name := header_named(typed, block.strips):
        return name
    position = column_of(typed.strip())
    return next((name for name, at in block.columns.items() if at == position), None)


def column_named(typed: str, block: Block, setting: str) -> str:
    if name := find_column(typed, block):
        return name
    advice = did_you_mean(typed, block.strips) or (
        f" Its columns are {listed_names(block.strips, most=20)}."
    )
    raise KnnError(f'--{setting}: {block} has no column "{typed.strip()}".{advice}')


def columns_named(typed: Sequence[str] | None, block: Block, setting: str) -> list[str]:
    """Resolve lists such as "Age, Price, net", where a header may itself hold a comma."""
    names = []
    for text in typed or ():
        pieces, start = re.split(r"(?<=[,;])", text), 0
        while start < len(pieces):
            for end in range(len(pieces), start, -1):
                item = "".join(pieces[start:end])
                if name := header_named(item, block.strips) or header_named(
                    item.rstrip(",;"), block.strips
                ):
                    names.append(name)
                    break
            else:
                names += _single(pieces[start].strip(",; "), block, setting)
            start = end
    return names


def _single(typed: str, block: Block, setting: str) -> list[str]:
    if area := re.fullmatch("[A-Za-z]+:[A-Za-z]+", typed) and area_of(typed):
        inside = [name for name, at in block.columns.items() if area.left <= at < area.right]
        if inside:
            return inside
    return [column_named(typed, block, setting)] if typed else []


def matched(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Return for each of `names` the one of `others` that is the same header.

    "Lot_Size" is "Lot size", and "New visits" is "Visits", where there is no closer match.
    """
    pairs: dict[str, str] = {}
    left, right = list(names), list(others)

    def as_twin(header: str) -> str:
        """A repeated header has its column's letter added, which differs from block to block."""
        first = re.sub(r" \([A-Z]{1,3}\)$", "", header)
        return folded(first) if first != header and first in (*pairs, *pairs.values()) else ""

    for key in (str, folded, _squeezed, _without_new, as_twin):
        if not left or not right:
            break
        keys = [key(other) for other in right]
        mine = [key(name) for name in left]
        free = dict(zip(keys, right, strict=True))
        single = len(free) == len(keys) and len(set(mine)) == len(mine)
        for name, own in zip(left, mine, strict=True):
            if own and own in free and (single or keys.count(own) == mine.count(own) == 1):
                pairs[name] = free[own]
        taken = set(pairs.values())
        left, right = [n for n in left if n not in pairs], [o for o in right if o not in taken]
    return pairs | _but_for_a_unit(left, right)


def _but_for_a_unit(names: list[str], others: list[str]) -> dict[str, str]:
    """Pair "Age" with "Age (years)", but never "Age (months)" with it."""
    sides = [[folded(_UNIT.sub("", header)) for header in side] for side in (names, others)]
    pairs = {
        name: others[sides[1].index(key)]
        for name, key in zip(names, sides[0], strict=True)
        if key and sides[1].count(key) == 1 == sides[0].count(key)
    }
    return {
        name: other
        for name, other in pairs.items()
        if bool(_UNIT.search(name)) != bool(_UNIT.search(other)) and not SCALED(f"{name} {other}")
    }


def _squeezed(header: str) -> str:
    return re.sub(r"[\s_.]", "", folded(header))


def _without_new(header: str) -> str:
    return (
        NEW.removed_from(header)
        if re.search("new|query|test|신규", spaced(header))
        else spaced(header)
    )
