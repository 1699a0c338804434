"""The formulas that find what is wrong with pasted rows or a typed choice, and say it plainly."""

from collections.abc import Sequence
from typing import Any

from knn_excel.report.formulas import array, first_of, is_not_count, least_where, text
from knn_excel.templates.classic.choices import METRICS, MOST_CLASSES, SCALINGS
from knn_excel.templates.data_sheet import MOST_COLUMNS, NO_ROOM

type Step = tuple[str, str, str, Any]  # its name in formulas, meaning, formula and value

_ONES = "{" + ";".join("1" * MOST_COLUMNS) + "}"
_FILLED = f"(1-ISBLANK(Labels)+MMULT(1-ISBLANK(Numbers),{_ONES})>0)"


def checks(classifies: bool) -> list[Step]:
    """Each of the three problems includes the one before it."""
    unlabeled = 'IF(ISERROR(Labels),1,--(SUBSTITUTE(TRIM(Labels),"?","")=""))'
    bad_label = f"{_FILLED}*" + (unlabeled if classifies else "(1-ISNUMBER(Labels))")
    bad_number, cell = f"{_FILLED}*Used*(1-ISNUMBER(Numbers))", "ROW(Labels)*100+COLUMN(Headers)"
    firsts = [
        ("BadLabel", "First row without a label", bad_label, "ROW(Labels)"),
        ("BadNumber", "First cell without a number", bad_number, cell),
        ("BadNew", "First gap in the new row", "Used*(1-ISNUMBER(NewRow))", "ColumnNumbers"),
    ]
    in_new_row = first_of(
        ('DataProblem<>""', "DataProblem"),
        ("BadNew>0", '"The new row needs a number for "&INDEX(ColumnNames,BadNew)&"."'),
    )
    anywhere = first_of(
        ('InputProblem<>""', "InputProblem"),
        (is_not_count("ChosenK", "RowCount"), '"k must be a whole number from 1 to "&RowCount&"."'),
        (
            "COUNT(Ranks)<RowCount",
            text("A row on Data lacks its formulas. Copy columns A to C into it from another row."),
        ),
    )
    return [
        *((word, meaning, array(least_where(*where)), 0) for word, meaning, *where in firsts),
        ("DataProblem", "Problem in the labeled rows", _in_labeled_rows(classifies), ""),
        ("InputProblem", "Or in the new row", in_new_row, ""),
        ("Problem", "Or anywhere else", anywhere, ""),
    ]


def _in_labeled_rows(classifies: bool) -> str:
    label = '"Data!"&ADDRESS(BadLabel,COLUMN(LabelHeader),4)'
    number = '"Data!"&ADDRESS(INT(BadNumber/100),MOD(BadNumber,100),4)'
    # LibreOffice's COUNTA miscounts columns past the last one in use.
    outside = (
        'COUNTA(BelowRoom)+SUMPRODUCT(1-ISBLANK(BesideRoom))+RowCount>SUMPRODUCT(--(Keys<>""))'
    )
    too_many = "SUM(FoundCounts)<RowCount", text(f"Data has over {MOST_CLASSES} different labels.")
    return first_of(
        (_none_of("Metric", METRICS), text("Choose a distance from the list.")),
        (_none_of("Scaling", SCALINGS), text("Choose a scaling from the list.")),
        ("BadLabel>0", f'{label}&" needs a {"label" if classifies else "number"}."'),
        ("BadNumber>0", f'{number}&" needs a number."'),
        (outside, text(NO_ROOM)),
        ("RowCount<2", text("Data needs two labeled rows or more.")),
        ("SUM(Compared)=0", text("Data needs a column of numbers that differ.")),
        *[too_many] * classifies,
    )


def _none_of(cell: str, choices: Sequence[str]) -> str:
    return "AND(" + ",".join(f'{cell}<>"{choice}"' for choice in choices) + ")"
