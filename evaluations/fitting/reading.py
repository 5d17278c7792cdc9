"""Reading choices from a table. A row is left out only on request, and is then listed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from cogmodels import checks, tables
from cogmodels.files import FilePath
from cogmodels.numerals import describe_invalid_number
from evaluations.fitting import columns
from evaluations.fitting.choices import Choices

_RESERVED = ("participant", "category", "response", "count", "observed", "predicted", "model")
_PROPORTION_ROUNDING = 0.005


def read_choices(
    source: FilePath | pd.DataFrame,
    features: Sequence[str],
    *,
    category: str = "category",
    response: str = "response",
    participant: str | Sequence[str] | bool = True,
    count: str | bool | None = None,
    counts: Mapping[Any, str] | None = None,
    proportions: Mapping[Any, str] | None = None,
    total: str | None = None,
    categories: Sequence[Any] | None = None,
    transfer: Any = "transfer",
    skip_invalid: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Choices:
    """Read people's choices among categories, with a row for each trial or for each stimulus.

    Args:
        source: A delimited text file, a workbook or a DataFrame.
        features: The numeric columns that describe a stimulus.
        category: The column of the category that a stimulus was trained in.
        response: The column of the category that was chosen.
        participant: The column, or columns, whose groups are fitted separately. True finds it by
            its name, and False pools all rows.
        count: The column of the number of trials that a row stands for. By default it is `count`,
            unless that numbers the trials. With False, each row is one trial.
        counts: In place of `response`, a column of counts for each category: `{"A": "n_a"}`.
        proportions: Likewise, a column of proportions of `total`.
        total: The column of the number of trials. With it, one category may be left out.
        categories: All the trained categories. It is needed only if nobody chose one of them.
        transfer: The value of `category` for an untrained stimulus, besides a missing value.
        skip_invalid: Whether to leave out the rows that are not trials, and list them in `skipped`.
        decimal: `"."` or `","`. By default it is decided from the file's numbers.
        encoding: That of a text file. By default UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet. By default, the only one that has these columns.

    Returns:
        The counts for each participant, stimulus and category.

    Raises:
        ValueError: If a row is invalid, or a column may group or count the trials but is not named.
    """
    features = [features] if isinstance(features, str) else list(features)
    wide = {str(label): name for label, name in (proportions or counts or {}).items()}
    if (counts and proportions) or (count and wide) or (not wide if total else proportions):
        raise ValueError("give a response (and a count), or counts, or proportions with a total")
    grouping = [] if isinstance(participant, bool) else list(np.atleast_1d(participant).tolist())
    optional_names = [name for name in (count, total) if isinstance(name, str)]
    names = [*features, category, *(wide.values() or [response]), *optional_names, *grouping]
    keys = set(map(tables.key, names))
    for label in [*wide, *(categories if categories is not None else ())]:
        if not _get_label_key(label):
            raise ValueError(f"{label!r} stands for no category; rename the category")
    if not features or len(keys) < len(names):
        raise ValueError(f"give one feature or more, and each column once, not {names}")
    if reserved := [name for name in features if name in _RESERVED]:
        raise ValueError(f"a feature cannot be called {reserved[0]!r}, which the results use")
    table = tables.read(
        source, lambda row: len(keys & set(map(tables.key, row))), encoding=encoding, sheet=sheet
    )
    if table.header is None:
        raise ValueError(f"{source} has no header with the columns {', '.join(names)}")
    spare = sorted(set(range(len(table.header))) - set(map(table.find_column, names)))
    if participant is True:
        grouping = columns.find_participant_column(table, spare)
    if count in (None, True) and not wide:
        count = columns.find_count_column(table, spare)
    amount_names = [name for name in (*wide.values(), total, count) if isinstance(name, str)]

    rows = _Rows(table, [*features, *amount_names], decimal, skip_invalid)
    required_names = [*features, *amount_names, *grouping, *([] if wide else [response])]
    rows.reject_missing(required_names)
    rows.reject_invalid_numbers(amount_names, list(wide.values()) if proportions else [])
    trained = rows.get_labels(category)
    trained[trained == _get_label_key(transfer)] = ""
    labels = _list_categories(rows, category, trained, categories)
    if wide:
        amounts = _count_wide(rows, wide, total, bool(proportions), labels)
    else:
        amounts = _count_responses(rows, response, count, labels)
    skipped = rows.resolve()
    is_valid = rows.reasons == ""
    if categories is None:
        _check_chosen(table.name, labels, amounts[is_valid], named=wide)

    table = table.select_rows(is_valid)
    fields = [table.get_column(table.find_column(name)) for name in grouping]
    trials = pd.DataFrame({name: rows.numbers[name][is_valid] + 0.0 for name in features})
    trials.insert(0, "participant", reduce(lambda a, b: a + ", " + b, fields) if fields else "all")
    memberships = trained[is_valid, None] == np.array(list(labels), object)
    if participant is True:
        used = list(map(table.find_column, [*grouping, *amount_names]))
        unused = [index for index in spare if index not in used]
        columns.check_grouping(table, unused, trials, memberships, amounts[is_valid])
    choices = Choices._from_trials(trials, list(labels.values()), memberships, amounts[is_valid])
    choices._check_participants(table.name)
    return replace(choices, skipped=skipped)


class _Rows:
    """A table's numbers, and for each row the first reason why it is not a trial."""

    def __init__(
        self, table: tables.Table, numeric_names: list[str], decimal: str | None, skip_invalid: bool
    ) -> None:
        self.table = table
        self._skip_invalid = skip_invalid
        values = table.parse_numbers(list(map(table.find_column, numeric_names)), decimal)
        self.numbers = dict(zip(numeric_names, values.T, strict=True))
        self.reasons = np.full(len(values), "", object)
        self._messages: dict[int, str] = {}
        width = table.codes.shape[1]
        self.reject(
            table.field_counts > width,
            "it has more cells than the header",
            lambda row: f"{table.field_counts[row]} cells, but the header has {width}",
        )

    def get_texts(self, name: str) -> np.ndarray:
        return self.table.get_column(self.table.find_column(name))

    def get_labels(self, name: str) -> np.ndarray:
        return self.table.map_fields(_get_label_key, self.table.find_column(name))

    def reject(self, mask: np.ndarray, reason: str, describe: Callable[[int], str]) -> None:
        mask = mask & (self.reasons == "")
        self.reasons[mask] = reason
        if mask.any():
            self._messages[int(mask.argmax())] = describe(int(mask.argmax()))

    def reject_missing(self, names: list[str]) -> None:
        for name in names:
            self.reject(
                self.table.map_fields(tables.is_missing, self.table.find_column(name), bool),
                f"{name} is missing",
                lambda row, name=name: _describe_missing(name, self.get_texts(name)[row]),  # type: ignore[misc]
            )

    def reject_invalid_numbers(self, amount_names: list[str], proportion_names: list[str]) -> None:
        for name, values in self.numbers.items():
            self._reject_values(name, np.isnan(values), "a number")
            if name in proportion_names:
                self._reject_values(name, (values < 0) | (values > 1), "a proportion from 0 to 1")
            elif name in amount_names:
                is_count = (values >= 0) & (values == values.round())
                self._reject_values(name, ~is_count, "a whole number of trials, at least 0")

    def _reject_values(self, name: str, mask: np.ndarray, expected: str) -> None:
        def describe(row: int) -> str:
            text = self.get_texts(name)[row]
            if np.isnan(self.numbers[name][row]):
                return f"{name}: {describe_invalid_number(text)}"
            return f"{name} is {text}; expected {expected}"

        self.reject(mask, f"{name} is not {expected}", describe)

    def resolve(self) -> pd.DataFrame:
        """Return the rejected rows, or raise for the first unless they may be skipped."""
        is_invalid = self.reasons != ""
        if self._messages and (is_invalid.all() or not self._skip_invalid):
            row = min(self._messages)
            advice = "No row is a valid trial" if is_invalid.all() else (
                f"{is_invalid.sum():,} of {len(is_invalid):,} rows are not valid trials; to leave "
                "them out, give skip_invalid=True (--skip-invalid)"
            )  # fmt: skip
            raise ValueError(f"{self.table.locate(row)}: {self._messages[row]}. {advice}")
        return pd.DataFrame(
            {"line": self.table.labels[is_invalid], "reason": self.reasons[is_invalid]}
        )


def _describe_missing(name: str, text: str) -> str:
    if not text:
        return f"{name} is empty"
    return f"{name} is missing ({text!r} stands for no category or value)"


def _normalise_label(label: Any) -> str:
    """Return `1` for `1.0`, which pandas makes of a column of integer labels with gaps."""
    integer, _, fraction = str(label).strip().replace(",", ".").partition(".")
    is_integer = integer.removeprefix("-").isdecimal() and not fraction.strip("0")
    return str(int(integer)) if is_integer else str(label).strip()


def _get_label_key(label: Any) -> str:
    return "" if tables.is_missing(str(label)) else _normalise_label(label).casefold()


def _list_categories(
    rows: _Rows, category: str, trained: np.ndarray, categories: Sequence[Any] | None
) -> dict[str, str]:
    """Return the name of each trained category by its key, in sorted order."""
    texts = rows.get_texts(category)
    is_trained = (rows.reasons == "") & (trained != "")
    labels: dict[str, str] = {}
    for text in pd.unique(texts[is_trained]) if categories is None else categories:
        labels.setdefault(_get_label_key(text), _normalise_label(text))
    rows.reject(
        is_trained & ~pd.Index(trained).isin(labels),
        f"{category} is not among categories",
        lambda row: checks.unknown("category", texts[row], labels.values()),
    )
    if len(labels) < 2:
        rows.resolve()
        raise ValueError(
            f"{rows.table.name} has {len(labels)} trained categories; it needs two or more"
        )
    order = sorted(labels, key=lambda key: (int(key) if key.isdecimal() else np.inf, labels[key]))
    return {key: labels[key] for key in order}


def _count_responses(rows: _Rows, response: str, count: Any, labels: dict[str, str]) -> np.ndarray:
    """Return the number of choices of each category, with shape `(row_count, category_count)`."""
    is_chosen = rows.get_labels(response)[:, None] == np.array(list(labels), object)
    rows.reject(
        ~is_chosen.any(axis=1),
        f"{response} is not a trained category",
        lambda row: checks.unknown("category", rows.get_texts(response)[row], labels.values()),
    )
    return is_chosen * (rows.numbers[count][:, None] if count else 1.0)


def _count_wide(
    rows: _Rows,
    wide: dict[str, str],
    total: str | None,
    is_proportion: bool,
    labels: dict[str, str],
) -> np.ndarray:
    """Return the same from a column per category. The rest of `total` goes to one without."""
    amounts = np.zeros((len(rows.reasons), len(labels)))
    totals = rows.numbers[total] if total else np.zeros(len(amounts))
    for label, name in wide.items():
        if _get_label_key(label) not in labels:
            raise ValueError(
                f"{rows.table.name}: {checks.unknown('category', label, labels.values())}"
            )
        index = list(labels).index(_get_label_key(label))
        amounts[:, index] += rows.numbers[name] * (totals if is_proportion else 1)
    omitted = [key for key in labels if key not in map(_get_label_key, wide)]
    if len(omitted) > bool(total):
        names = ", ".join(labels[key] for key in omitted)
        raise ValueError(f"{rows.table.name} gives no count for {names}. {columns.TRANSFER_ADVICE}")
    if total:
        has_rounding = is_proportion and len(wide) > 1
        tolerance = _PROPORTION_ROUNDING * len(wide) * totals if has_rounding else 0
        remainders = totals - amounts.sum(axis=1)
        rows.reject(
            remainders < -tolerance,
            "the counts are above the total",
            lambda row: (
                f"the count of {amounts[row].sum():g} is above the total of {totals[row]:g}"
            ),
        )
        if omitted:
            amounts[:, list(labels).index(omitted[0])] = np.where(
                remainders > tolerance, remainders, 0
            )
        else:
            reason = "the counts fall short of the total"
            rows.reject(remainders > tolerance, reason, lambda _: reason)
    return amounts


def _check_chosen(
    source: str, labels: dict[str, str], amounts: np.ndarray, named: Mapping[str, str]
) -> None:
    for (key, label), amount in zip(labels.items(), amounts.sum(axis=0), strict=True):
        if not amount and key not in map(_get_label_key, named):
            raise ValueError(
                f"{source}: nobody chose the trained category {label!r}. "
                f"{columns.TRANSFER_ADVICE}; if it is a category, list them all in `categories` "
                "(--categories)"
            )
