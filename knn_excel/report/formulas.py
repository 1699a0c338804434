"""The rules of kNN as formulas for any Excel. Arguments are references or pieces of formula.

Labels are never given to COUNTIF or MATCH, which would read "<12" or "a*" as a pattern.
"""

import math
import re

SLACK = "1E-9"  # distances or votes that differ by less than this share are equal
PLACE_FORMAT = "[=0]0;[=1]0;0.00"
AMOUNT_FORMAT = "[>=1]#,##0.00;0.00####"


def array(formula: str) -> str:
    """Mark a formula as one that is entered with Ctrl+Shift+Enter."""
    return f"{{={formula}}}"


def when(condition: str, formula: str) -> str:
    return f'IF({condition},{formula},"")'


def first_of(*cases: tuple[str, str], otherwise: str = '""') -> str:
    """Return the result of the first case whose condition holds."""
    for condition, result in reversed(cases):
        otherwise = f"IF({condition},{result},{otherwise})"
    return otherwise


def text(words: str) -> str:
    """Return words as constants, joined.

    Excel takes 255 characters in one, and XlsxWriter would take "SORT(" in one for a call.
    """
    pieces = re.findall(r"(?:.(?!(?<=[A-Z])\()){0,119}.", words, re.S) or [""]
    return "&".join('"' + piece.replace('"', '""') + '"' for piece in pieces)


def is_not_count(cell: str, most: object) -> str:
    """True unless the cell holds a whole number from 1 to `most`."""
    return f"IF(ISNUMBER({cell}),OR({cell}<1,{cell}>{most},{cell}<>INT({cell})),TRUE)"


def same(one: str, other: str) -> str:
    """As text, because LibreOffice's EXACT finds no two numbers of a range equal."""
    return f'EXACT({one}&"",{other}&"")'


def distance(power: float, *gaps: str) -> str:
    """Combine arrays of scaled gaps. The power is 1 for Manhattan and 2 for Euclidean."""
    if math.isinf(power):
        return f"SUMPRODUCT(MAX({','.join(f'ABS({gap})' for gap in gaps)}))"
    if power == 2:
        return f"SQRT({'+'.join(f'SUMPRODUCT(({gap})^2)' for gap in gaps)})"
    if power == 1:
        return "+".join(f"SUMPRODUCT(ABS({gap}))" for gap in gaps)
    return f"({'+'.join(f'SUMPRODUCT(ABS({gap})^{power})' for gap in gaps)})^(1/{power})"


def _below(distance: str) -> str:
    return f"{distance}*(1-{SLACK})"


def _above(distance: str) -> str:
    return f"{distance}*(1+{SLACK})"


def closer(distance: str, than: str) -> str:
    return f"{distance}<{_below(than)}"


def no_farther(distance: str, than: str) -> str:
    return f"{distance}<={_above(than)}"


def count_closer(distances: str, than: str) -> str:
    return f'COUNTIF({distances},"<"&{_below(than)})'


def rank(distances: str, own: str) -> str:
    """Tied rows have the same rank: 1, 2, 2, 4."""
    return f"1+{count_closer(distances, own)}"


def last_part(distances: str, k: object, last: str) -> str:
    """What each row gets of a place when its distance ties with `last`, the k-th smallest."""
    inside = count_closer(distances, last)
    return f'({k}-{inside})/(COUNTIF({distances},"<="&{_above(last)})-{inside})'


def place(distance: str, last: str, part: str) -> str:
    """1 for a row among the k nearest, `part` for one tied for the last place, else 0."""
    return f"IF({closer(distance, last)},1,IF({no_farther(distance, last)},{part},0))"


def least_where(condition: str, numbers: str) -> str:
    """Needs `array`."""
    return f"MIN(IF({condition},{numbers}))"


def at_least(share: str, than: str) -> str:
    return f"{share}>={_below(than)}"


def contender(votes: str, all_votes: str, in_class: str, ranks: str) -> str:
    """For a class with the most votes, the rank of its nearest row. Needs `array`."""
    return when(at_least(votes, f"MAX({all_votes})"), least_where(in_class, ranks))


def median(values: str, shares_up_to: str) -> str:
    """The value with half the vote on each side, or midway between two. Needs `array`."""
    sides = at_least(shares_up_to, "0.5"), f"{shares_up_to}>{_above('0.5')}"
    low, high = (least_where(f"ISNUMBER({shares_up_to})*({side})", values) for side in sides)
    return f"({low}+{high})/2"


def winner(classes: str, contenders: str) -> str:
    """The classes must stand in the order that settles a last tie: the commonest first."""
    return f"INDEX({classes},MATCH(MIN({contenders}),{contenders},0))"
