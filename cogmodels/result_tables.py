"""The CSV files that we write, which a spreadsheet shows as text and we read back unaltered."""

import re
from typing import Any

lazy import pandas as pd

from cogmodels import archives
from cogmodels.files import FilePath, replacing

_AS_WE_WRITE_NUMBERS = r"-?(?:(?:0|[1-9]\d*)(?:\.\d+)?(?:e[-+]\d+)?|inf)"
_FORMULA = re.compile(r"'*\s*[=+@-]")  # one that has the mark already gets another


def write_table(path: FilePath, table: pd.DataFrame) -> None:
    """As CSV. Text that a spreadsheet would run as a formula gets a leading `'`."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.copy()
    for name in table.select_dtypes(exclude="number"):
        safe[name] = table[name].astype(object).map(inert, na_action="ignore")
    text = safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")
    with replacing(path) as file:
        file.write(text.encode())


def read_table(path: FilePath, *, as_text: bool = False) -> pd.DataFrame:
    """A CSV file that we wrote, with every word as it was: `NA` is no gap, and `=1+1` loses the
    mark that kept a spreadsheet from running it.

    Args:
        path: The file.
        as_text: Whether to leave numbers and booleans as strings, and empty fields as "".
    """
    with archives.explained(path):
        table = pd.read_csv(path, dtype=str, keep_default_na=False, na_values="")
    if as_text:
        return table.fillna("").map(unescape_field).rename(columns=unescape_field)
    for name, column in table.items():
        cells = column.dropna()
        if cells.str.fullmatch(_AS_WE_WRITE_NUMBERS).all():  # which a word such as 0111 is not
            whole = len(cells) == len(column) and cells.str.fullmatch(r"-?\d{1,18}").all()
            table[name] = column.map(int if whole else float)
        elif cells.isin(["True", "False"]).all():
            table[name] = column.map({"True": True, "False": False})
        else:
            table[name] = column.map(unescape_field, na_action="ignore")
    return table.rename(columns=unescape_field)


def unescape_field(cell: str) -> str:
    """Remove the `'` with which `write_table` keeps a spreadsheet from running `cell`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
