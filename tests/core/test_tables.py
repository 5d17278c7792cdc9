"""The input layer: every way of saving a table gives the same fields and numbers."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogmodels import files, tables
from cogmodels.numerals import parse_numbers

FRAME = pd.DataFrame({"name": ["José", "größe, €"], "size": [1.5, 1040]})
CSV = 'name,size\nJosé,1.5\n"größe, €",1040\n'


def score_header(fields):
    return len({"name", "size"} & set(map(tables.key, fields)))


def read_columns(source, **options):
    table = tables.read(source, score_header, **options)
    return {"name": table.get_column(0).tolist(), "size": table.parse_numbers(1).tolist()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace("\n", "\r"),
        "A title, with size\n\n" + CSV.replace("\n", ",,\r\n,,\r\n"),
        FRAME.to_csv(sep="\t"),
        FRAME.to_csv(sep="|", index=False),
        'sep=;\nname;size\nJosé;1,5\n"größe, €";1.040\n',
        '"","name","size"\n"1","José",1.5\n"2","größe, €",1040\n',
        '"name" "size"\n"1" "José" 1.5\n"2" "größe, €" 1040\n',
        CSV.replace("1040", '"1,040"'),
    ],
    ids=range(9),
)
def test_a_text_table_as_programs_save_it(text, encoding, tmp_path):
    (tmp_path / "table").write_bytes(text.encode(encoding))
    assert read_columns(tmp_path / "table") == FRAME.to_dict("list")


def test_a_named_encoding_overrides_detection(tmp_path):
    (tmp_path / "table").write_bytes(gzip.compress("name,size\nжизнь,1".encode("cp1251")))
    assert read_columns(tmp_path / "table", encoding="cp1251")["name"] == ["жизнь"]
    with pytest.raises(ValueError, match="line 2: not utf-8"):
        read_columns(tmp_path / "table", encoding="utf-8")
    with pytest.raises(ValueError, match="unknown encoding"):
        read_columns(tmp_path / "table", encoding="hex")


@given(
    st.text("aé€¬∧中😀 ,\r\n", max_size=30), st.sampled_from(["utf-8", "utf-16"]), st.integers(4, 9)
)
def test_decoding_agrees_with_python_at_any_block_boundary(text, encoding, offset):
    data = ("x" * (files._BLOCK_BYTES - offset) * (encoding == "utf-8") + text).encode(encoding)
    expected = io.TextIOWrapper(io.BytesIO(data), encoding).readlines()
    assert list(files.decode_lines(io.BytesIO(data), "file")) == expected


def test_the_first_accent_may_come_late(tmp_path):
    (tmp_path / "text").write_bytes(b"plain\n" * 400_000 + b"caf\xe9")
    assert files.read_text(tmp_path / "text").endswith("\ncafé")


def test_a_workbook(tmp_path):
    path = tmp_path / "table.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"notes": ["none"]}).to_excel(writer, sheet_name="about")
        FRAME.to_excel(writer, sheet_name="first", startrow=2)
    assert read_columns(path) == FRAME.to_dict("list")
    assert tables.read(path, score_header).labels.tolist() == [4, 5]
    with pd.ExcelWriter(path, mode="a") as writer:
        FRAME[:1].to_excel(writer, sheet_name="second", index=False)
    with pytest.raises(ValueError, match="sheets first, second"):
        read_columns(path)
    assert read_columns(path, sheet="second")["size"] == [1.5]
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot read"):
        read_columns(path)


def test_only_an_unquoted_na_from_r_is_missing(tmp_path):
    (tmp_path / "table").write_text('"name","size"\n"NA",NA\nNA,1\n')
    table = tables.read(tmp_path / "table", score_header)
    assert table.texts[table.codes].tolist() == [["NA", ""], ["", "1"]]


def test_an_accent_has_one_spelling(tmp_path):
    text = "name,size\nJosé,1\nJose\N{COMBINING ACUTE ACCENT},2"
    (tmp_path / "table").write_text(text, encoding="utf-8")
    assert read_columns(tmp_path / "table")["name"] == ["José", "José"]


@pytest.mark.parametrize("text", ["name,size\n1,2,3\n4,5,6", "name size\n1 2\n4 5 6"])
def test_a_stray_field_is_not_taken_for_row_numbers(text, tmp_path):
    (tmp_path / "table").write_text(text)
    table = tables.read(tmp_path / "table", score_header)
    assert (table.get_column(0).tolist(), table.field_counts[-1]) == (["1", "4"], 3)


def test_a_long_field(tmp_path):
    (tmp_path / "table").write_text(f'name,size\n"{"a," * 500_000}",1\nb,2\n')
    assert list(map(len, read_columns(tmp_path / "table")["name"])) == [1_000_000, 1]


def test_a_large_table_of_distinct_fields(tmp_path):
    expected = np.random.default_rng(0).random((3000, 50))
    expected[-1] = expected[0]
    np.savetxt(tmp_path / "table", expected, delimiter=",")
    assert np.array_equal(tables.read(tmp_path / "table").parse_numbers(slice(None)), expected)


fields = st.text('ab,;|"é \t\n', max_size=5).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(fields, fields), min_size=1, max_size=5), st.sampled_from(",;\t| "))
def test_fields_agree_with_the_csv_module(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "fields.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("name", "size"), *rows])
    table = tables.read(path, score_header)
    assert list(map(tuple, table.texts[table.codes])) == rows


@given(st.lists(st.integers(-(10**9), 10**9), max_size=6), st.booleans(), st.booleans())
def test_numbers_in_either_convention(thousandths, has_comma, is_grouped):
    values = [0.25, *(value / 1000 for value in thousandths)]
    texts = [format(value, ",.3f" if is_grouped else ".3f") for value in values]
    if has_comma:
        texts = [text.translate(str.maketrans(".,", ",.")) for text in texts]
    assert parse_numbers(texts, str).tolist() == values


@pytest.mark.parametrize(
    ("texts", "delimiter", "expected"),
    [
        (["1,375", "2"], ";", [1.375, 2]),
        (["1.375", "2"], ";", [1.375, 2]),
        (["1.040", "950"], ",", [1.04, 950]),
        (["1.040", "950"], ";", "decimals or thousands"),
        (["1,040", "950"], "\t", "decimals or thousands"),
        (["0,5", "0.5"], ";", "use one mark"),
        (["1_0", "inf", "1e999", "1,2,3", "\N{MINUS SIGN}1E2"], None, [np.nan] * 4 + [-100]),
    ],
)
def test_the_decimal_mark_is_decided_once(texts, delimiter, expected):
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            parse_numbers(texts, str, delimiter=delimiter)
    else:
        np.testing.assert_array_equal(parse_numbers(texts, str, delimiter=delimiter), expected)
