"""The worksheet functions, declared once for xlwings, the VBA wrappers and the reference."""

from dataclasses import dataclass

CATEGORY = "kNN"
MODULE = "knn_excel.udfs"

# xlwings cannot return an error value, so a failure travels as a sentence with this start.
FAILED = "#KNN! "
NO_ANSWER = f"{FAILED}This row has nothing to compare, or no row may be its neighbor."

# Excel takes 255 characters of help for a function, and as many for each argument.
ARGUMENTS = {
    "new_x": "The rows to predict, with the columns of known_x. With headers on both, columns "
    "match by name.",
    "known_x": "The labeled rows, without their labels. Headers and whole columns are fine.",
    "known_y": "The labels: one column, as tall as known_x. Rows with a blank label are skipped.",
    "table_x": "The rows to compare with each other. Headers and whole columns are fine.",
    "chosen": "The IDs or row numbers of rows to find lookalikes for. Leave it out for every row.",
    "k": "How many neighbors: a whole number, or sqrt. Leave it out to have it chosen.",
    "k_max": "The largest k to try. Leave it out for 100.",
    "options": 'Other settings, as text such as "metric=manhattan; vote=inverse", or as a range '
    "of names and values in two columns.",
}
OPTIONAL = ("chosen", "k", "k_max", "options")
_NEW_ROWS = ("new_x", "known_x", "known_y", "k", "options")
_KNOWN_ROWS = ("known_x", "known_y", "k_max", "options")


@dataclass(frozen=True)
class Function:
    name: str
    arguments: tuple[str, ...]
    help: str
    result: str  # its shape, for the reference
    example: str  # the arguments of a call
    in_words: bool = False  # it describes a failure, so it never gives an error value

    @property
    def usage(self) -> str:
        listed = (f"[{name}]" if name in OPTIONAL else name for name in self.arguments)
        return f"{self.name}({', '.join(listed)})"


_DECLARED = (
    Function(
        "KNN_PREDICT",
        _NEW_ROWS,
        "Predicts a label or a number for each new row, from its nearest labeled rows.",
        "One cell for each new row, without a header.",
        "B62:C66, B2:C61, D2:D61",
    ),
    Function(
        "KNN_PROBA",
        _NEW_ROWS,
        "Gives each label's share of the neighbors' vote, for each new row.",
        "A header row of labels, then a row of shares for each new row. With the option "
        "`positive`, only that label's shares, without a header.",
        'B62:C66, B2:C61, D2:D61, 5, "positive=yes"',
    ),
    Function(
        "KNN_NEIGHBORS",
        _NEW_ROWS,
        "Lists the labeled rows behind each prediction, nearest first.",
        "A table of New row, Rank, Row, Distance, Label and Share, then Adjustment if tuning "
        "adjusts the values, and ID if known_x has an ID column. Row counts from the top of "
        "known_x, so `INDEX(known_x, Row, 0)` fetches the neighbor.",
        "B62:C62, B2:C61, D2:D61, 5",
    ),
    Function(
        "KNN_DISTANCE",
        _NEW_ROWS,
        "Gives the distance from one new row to every labeled row, and the rank of each.",
        "Two columns, distance and rank, without a header. Enter it beside the first labeled "
        "row. Rows that are skipped stay blank, and tied rows have the same rank.",
        "B62:C62, B2:C61, D2:D61",
    ),
    Function(
        "KNN_ACCURACY",
        _KNOWN_ROWS,
        "Scores each k on held-out rows: accuracy for labels, RMSE for numbers.",
        "A table of k and its score. The best line flatters a little, being the best of many; "
        "KNN_CHECK gives the fair score.",
        "B2:C61, D2:D61, 15",
    ),
    Function(
        "KNN_BEST_K",
        _KNOWN_ROWS,
        "Gives the k that scores best on held-out rows.",
        "One number: the k that KNN_PREDICT uses when given none.",
        "B2:C61, D2:D61",
    ),
    Function(
        "KNN_SIMILAR",
        ("table_x", "chosen", "k", "options"),
        "Finds each row's lookalikes and how unusual it is, or the rows most like chosen ones.",
        "Unusualness, Flags, Nearest row, Distance and Lookalikes, with a line for each row of "
        "table_x, and a header if it has one: enter it beside the table's first row. With "
        "`chosen`, a table of Rank, Row, Distance, Like row and any ID for the k nearest rows. "
        "Rows count from the top of table_x. k is 5, or 25 with `chosen`, unless you give it.",
        'A1:C61, "C007", 5',
    ),
    Function(
        "KNN_CHECK",
        _NEW_ROWS,
        "Says how KNN_PREDICT reads the same arguments and what it chooses, or why it fails.",
        'A column of sentences. The first begins with "OK" or "Problem".',
        "B62:C66, B2:C61, D2:D61",
        in_words=True,
    ),
)
FUNCTIONS = {function.name: function for function in _DECLARED}
