"""Textbook kNN as named LAMBDAs. Functions are written in capitals, and variables never are."""

import re

from knn_excel.model.recipe import K_MAX
from knn_excel.report.formulas import SLACK, closer, no_farther

# Each cell as a number, a boolean or trimmed text. Blanks and errors become "".
_CELLS = """LAMBDA(grid, MAP(grid, LAMBDA(item,
    IF(ISERROR(item), "", IF(OR(ISNUMBER(item), ISLOGICAL(item)), item, TRIM(item))))))"""

# 1 for each cell that holds no number, else 0.
_GAPS = "LAMBDA(grid, MAP(grid, LAMBDA(item, IF(ISNUMBER(item), 0, 1))))"

# Why the labeled rows cannot be used, or "". `lines` are their places in the user's range.
_PROBLEM = """LAMBDA(x, y, lines, places, task, LET(
    wrong, _KNN.GAPS(x),
    words, SUM(_KNN.GAPS(y)),
    line, XMATCH(1, BYROW(wrong, LAMBDA(flags, MAX(flags)))),
    IF(AND(task<>"", task<>"classify", task<>"regress"), "task must be classify or regress.",
    IF(SUM(wrong)>0,
        "known_x needs a number in its row " & INDEX(lines, line, 1) & ", column "
        & INDEX(places, 1, XMATCH(1, CHOOSEROWS(wrong, line))) & ". Leave headers out.",
    IF(AND(words>0, OR(task="regress", AND(task="", words<ROWS(y)/2))),
        "known_y needs a number in its row " & INDEX(lines, XMATCH(1, _KNN.GAPS(y)), 1)
        & ", unless task is classify.",
    "")))))"""

# The classes in one row, the commonest first and then in text order. "" when regressing.
_CLASSES = """LAMBDA(y, task, LET(
    kinds, SORT(UNIQUE(y)),
    many, ROWS(kinds),
    voting, IF(task<>"", task="classify", IF(OR(SUM(_KNN.GAPS(y))>0, many=2), TRUE,
        AND(many>2, many<=10, ROWS(y)>=3*many, SUM(y-INT(y))=0))),
    IF(voting,
        TRANSPOSE(SORTBY(kinds, SEQUENCE(many)-many*MAP(kinds, LAMBDA(kind, SUM(--(y=kind)))))),
        {""})))"""

# Reads the labeled rows and hands them to `job`, or says what is wrong with them.
_READ = """LAMBDA(known_x, known_y, task, job,
    IF(OR(ROWS(known_x)<>ROWS(known_y), COLUMNS(known_y)>1),
        "known_y must be one column, with as many rows as known_x.",
    LET(labels, _KNN.CELLS(known_y),
        labeled, MAP(labels, LAMBDA(item, IF(SUBSTITUTE(item, "?", "")="", 0, 1))),
        IF(SUM(labeled)<2, "known_y needs two labeled rows or more.",
        LET(y, FILTER(labels, labeled),
            lines, FILTER(SEQUENCE(ROWS(labels)), labeled),
            grid, FILTER(_KNN.CELLS(known_x), labeled),
            used, BYCOL(grid, LAMBDA(items, MAX(--(items<>INDEX(items, 1, 1))))),
            IF(SUM(used)=0, "known_x needs a column whose numbers differ.",
            LET(x, FILTER(grid, used),
                places, FILTER(SEQUENCE(1, COLUMNS(grid)), used),
                problem, _KNN.PROBLEM(x, y, lines, places, task),
                IF(problem<>"", problem,
                    job(x, BYCOL(x, LAMBDA(items, STDEV.P(items))), y, _KNN.CLASSES(y, task),
                        lines, used)))))))))"""

_DISTANCES = """LAMBDA(x, spread, point,
    SQRT(MMULT(((x-point)/spread)^2, SEQUENCE(COLUMNS(x), 1, 1, 0))))"""

# A row for each k and a column for each distance: its share of the vote.
_SHARES = f"""LAMBDA(distances, ks, LET(
    last, TAKE(TAKE(SORT(distances), MAX(ks)), MIN(ks)-MAX(ks)-1),
    across, TRANSPOSE(distances),
    ones, SEQUENCE(ROWS(distances), 1, 1, 0),
    inside, --({closer("across", "last")}),
    tied, ({no_farther("across", "last")})-inside,
    (inside+tied*(ks-MMULT(inside, ones))/MMULT(tied, ones))/ks))"""

# The prediction at each k. Among tied classes, the lowest `order` wins.
_VOTE = f"""LAMBDA(every, labels, classes, ks, LET(
    near, {no_farther("every", "SMALL(every, MAX(ks))")},
    distances, FILTER(every, near),
    y, FILTER(labels, near),
    shares, _KNN.SHARES(distances, ks),
    IF(INDEX(classes, 1, 1)="", MMULT(shares, y), LET(
        many, COLUMNS(classes),
        order, SEQUENCE(1, many, 0)+many*MAP(classes, LAMBDA(kind,
            SUM(--({closer("distances", "MIN(IF(y=kind, distances, MAX(distances)))")})))),
        BYROW(MMULT(shares, --(y=classes)), LAMBDA(votes,
            INDEX(classes, 1, 1+MOD(MIN(FILTER(order, votes>=MAX(votes)-{SLACK})), many))))))))"""

# Leave-one-out accuracy or RMSE at each k.
_SCORES = """LAMBDA(x, spread, y, classes, ks, LET(
    lines, SEQUENCE(ROWS(y)),
    averaging, INDEX(classes, 1, 1)="",
    total, REDUCE(0*ks, lines, LAMBDA(so_far, line, LET(
        distances, _KNN.DISTANCES(x, spread, CHOOSEROWS(x, line)),
        guess, _KNN.VOTE(FILTER(distances, lines<>line), FILTER(y, lines<>line), classes, ks),
        so_far+IF(averaging, (guess-INDEX(y, line, 1))^2, --(guess=INDEX(y, line, 1)))))),
    IF(averaging, SQRT(total/ROWS(y)), total/ROWS(y))))"""

# The best score; between equals, odd for two classes, then nearest the root of the rows.
_BEST = f"""LAMBDA(scores, classes, size, LET(
    ks, SEQUENCE(ROWS(scores)),
    best, IF(INDEX(classes, 1, 1)="", MIN(scores), MAX(scores)),
    order, ABS(ks-SQRT(size))+size*((COLUMNS(classes)=2)*(ks=2*INT(ks/2))
        +2*(ABS(scores-best)>best*{SLACK})),
    XMATCH(MIN(order), order)))"""

# The k to use, or what is wrong with the one given.
_CHOOSE = f"""LAMBDA(k, x, spread, y, classes, LET(
    size, ROWS(y),
    IF(OR(k="", k="auto"),
        _KNN.BEST(_KNN.SCORES(x, spread, y, classes, SEQUENCE(MIN({K_MAX}, size-1))),
            classes, size),
    IF(k="sqrt", ROUND(SQRT(size), 0),
    IF(IF(ISNUMBER(k), AND(k=INT(k), k>=1, k<=size), FALSE), k,
        "k must be a whole number from 1 to " & size & ", or sqrt.")))))"""

# What is wrong with one new row, or "".
_CHECK = """LAMBDA(point, used, IF(COLUMNS(point)<>COLUMNS(used),
    "new_x must have as many columns as known_x.", LET(
    wrong, used*_KNN.GAPS(point),
    IF(SUM(wrong)=0, "", "new_x needs a number in its column " & XMATCH(1, wrong) & "."))))"""


def _public(parameters: str, count: str, body: str) -> str:
    """`body` sees the labeled rows as read, and `given`: the optional argument `count`, or ""."""
    given, task = (
        f'IF(ISOMITTED({name}), "", IF(ISNUMBER({name}), {name}, TRIM({name})))'
        for name in (count, "task")
    )
    return f"""LAMBDA({parameters}, [{count}], [task], LET(given, {given},
        _KNN.READ(known_x, known_y, {task}, LAMBDA(x, spread, y, classes, lines, used, {body}))))"""


_PREDICT = """LET(
    chosen, _KNN.CHOOSE(given, x, spread, y, classes),
    IF(ISTEXT(chosen), chosen, BYROW(_KNN.CELLS(new_x), LAMBDA(point, LET(
        problem, _KNN.CHECK(point, used),
        IF(SUM(--(point<>""))=0, "", IF(problem<>"", problem, INDEX(_KNN.VOTE(
            _KNN.DISTANCES(x, spread, FILTER(point, used)), y, classes, chosen), 1, 1))))))))"""

_NEIGHBORS = f"""LET(
    chosen, _KNN.CHOOSE(given, x, spread, y, classes),
    point, _KNN.CELLS(new_x),
    problem, IF(ROWS(point)>1, "new_x must be one row.", _KNN.CHECK(point, used)),
    IF(ISTEXT(chosen), chosen, IF(problem<>"", problem, LET(
        every, _KNN.DISTANCES(x, spread, FILTER(point, used)),
        shares, TRANSPOSE(_KNN.SHARES(every, chosen)),
        voters, FILTER(HSTACK(lines, every, y, shares), shares>0),
        distances, CHOOSECOLS(voters, 2),
        ranks, MAP(distances, LAMBDA(own, 1+SUM(--({closer("distances", "own")})))),
        VSTACK(HSTACK("Rank", "Row", "Distance", "Label", "Share"),
            SORTBY(HSTACK(ranks, voters), ranks))))))"""

_ACCURACY = f"""LET(
    most, IF(given="", {K_MAX}, given),
    IF(IF(ISNUMBER(most), most<1, TRUE), "k_max must be a number, 1 or more.", LET(
        ks, SEQUENCE(MIN(INT(most), ROWS(y)-1)),
        scores, _KNN.SCORES(x, spread, y, classes, ks),
        best, _KNN.BEST(scores, classes, ROWS(y)),
        root, ROUND(SQRT(ROWS(y)), 0),
        VSTACK(HSTACK("k", IF(INDEX(classes, 1, 1)="", "RMSE", "Accuracy"), "Note"),
            HSTACK(ks, scores, MAP(ks, LAMBDA(k, IF(k=best, IF(k=root, "best, √n", "best"),
                IF(k=root, "√n", "")))))))))"""

LAMBDAS = {
    "KNN.PREDICT": _public("new_x, known_x, known_y", "k", _PREDICT),
    "KNN.NEIGHBORS": _public("new_x, known_x, known_y", "k", _NEIGHBORS),
    "KNN.ACCURACY": _public("known_x, known_y", "k_max", _ACCURACY),
    "_KNN.BEST": _BEST,
    "_KNN.CELLS": _CELLS,
    "_KNN.CHECK": _CHECK,
    "_KNN.CHOOSE": _CHOOSE,
    "_KNN.CLASSES": _CLASSES,
    "_KNN.DISTANCES": _DISTANCES,
    "_KNN.GAPS": _GAPS,
    "_KNN.PROBLEM": _PROBLEM,
    "_KNN.READ": _READ,
    "_KNN.SCORES": _SCORES,
    "_KNN.SHARES": _SHARES,
    "_KNN.VOTE": _VOTE,
}

_NEWER = (
    "BYCOL|BYROW|CHOOSECOLS|CHOOSEROWS|HSTACK|ISOMITTED|LAMBDA|LET|MAP|REDUCE|SEQUENCE|SORTBY"
    "|STDEV.P|TAKE|UNIQUE|VSTACK|XMATCH"
)
_PIECE = re.compile(
    rf'(?P<text>"[^"]*")|(?P<space>\s+)|\[(?P<optional>\w+)\]|\b(?P<variable>[a-z_]+)\b'
    rf"|\b(?P<newer>{_NEWER})(?=\()|\b(?P<sheet>FILTER|SORT)(?=\()"
)
_PREFIXES = {"optional": "_xlop.", "variable": "_xlpm.", "newer": "_xlfn.", "sheet": "_xlfn._xlws."}


def stored(formula: str) -> str:
    """Return a formula as a file must spell it. Excel shows none of these prefixes."""

    def spell(piece: re.Match[str]) -> str:
        kind = piece.lastgroup or ""
        return "" if kind == "space" else _PREFIXES.get(kind, "") + piece[kind]

    return _PIECE.sub(spell, formula)
