"""Vector tables as pandas, R and spreadsheets write them."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from concepts import load_vectors

WORDS, VECTORS = ("pan", "hot dog"), [[0.5, -1.25, 3], [1.5, 0.75, 0.125]]


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "table").write_text(text, encoding="utf-8")
        return load_vectors(tmp_path / "table", **options)

    return load


@pytest.mark.parametrize(
    "text",
    [
        '"V1" "V2" "V3"\n"pan" 0.5 -1.25 3\n"hot dog" 1.5 0.75 0.125\n',
        '"pan" 0.5 -1.25 3\n"hot dog" 1.5 0.75 0.125\n',
        '"1" "pan" 0.5 -1.25 3\n"2" "hot dog" 1.5 0.75 0.125\n',
        '"term" "x" "y" "z"\n"1" "pan" 0.5 -1.25 3\n"2" "hot dog" 1.5 0.75 0.125\n',
        '"";"V1";"V2";"V3"\n"pan";0,5;-1,25;3\n"hot dog";1,5;0,75;0,125\n',
        '"","term","1","2","3"\n"1","pan",0.5,-1.25,3\n"2","hot dog",1.5,0.75,0.125\n',
        "0\t1\t2\npan\t0.5\t-1.25\t3\nhot dog\t1.5\t0.75\t0.125\n",
        "Run 7\n,,,\nword,x,y,z\npan,0.5,\u22121.25,3\n,,,\nhot dog,1.5,0.75,0.125,\n",
        "sep=|\nword|x|y|z\npan|0.5|-1.25|3\nhot dog|1.5|0.75|0.125\n",
        "word,0,1,2\npan,0.5,-1.25,3\nword,0,1,2\nhot dog,1.5,0.75,0.125\n",
        "pan 0,5 -1,25 3\nhot dog 1,5 0,75 0,125\n",
    ],
)
def test_table_layouts(load, text):
    space = load(text)
    assert (space.words, space.vectors.tolist()) == (WORDS, VECTORS)
    assert load(text, limit=1).words == WORDS[:1]


@given(
    words=st.lists(
        st.text("abé,;\"' ", min_size=1).filter(lambda word: word == word.strip()),
        min_size=2,
        max_size=50,
        unique=True,
    ),
    dimensions=st.integers(1, 12),
    delimiter=st.sampled_from(",;\t "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    index_name=st.sampled_from([None, "word"]),
    prefix=st.sampled_from(["", "dim "]),
    has_row_numbers=st.booleans(),
    encoding=st.sampled_from(["utf-8-sig", "utf-16", "cp1252"]),
)
def test_whatever_pandas_writes_is_read(
    tmp_path_factory, words, dimensions, delimiter, decimal, quoting, index_name, prefix,
    has_row_numbers, encoding,
):  # fmt: skip
    path = tmp_path_factory.getbasetemp() / "frame"
    vectors = np.random.default_rng(0).standard_normal((len(words), dimensions))
    frame = pd.DataFrame(vectors, pd.Index(words, name=index_name)).add_prefix(prefix)
    frame = frame.reset_index() if has_row_numbers else frame
    frame.to_csv(path, sep=delimiter, decimal=decimal, quoting=quoting, encoding=encoding)
    space = load_vectors(path)
    assert list(space.words) == words
    assert np.array_equal(space.vectors, np.float32(vectors))


def test_workbooks(tmp_path):
    frame = pd.DataFrame(VECTORS, pd.Index(WORDS, name="word"))
    with pd.ExcelWriter(path := tmp_path / "vectors.xlsx") as writer:
        frame.to_excel(writer, sheet_name="offset", startrow=2, startcol=1)
        frame.reset_index().to_excel(writer, sheet_name="numbered")
        frame.replace(0.75, None).to_excel(writer, sheet_name="incomplete")
    for sheet in ("offset", "numbered"):
        space = load_vectors(path, sheet=sheet)
        assert (space.words, space.vectors.tolist()) == (WORDS, VECTORS)
    with pytest.raises(ValueError, match="row 3: 2 numbers"):
        load_vectors(path, sheet="incomplete")
    with pytest.raises(ValueError, match="give one as `sheet`"):
        load_vectors(path)


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize(
    "words",
    [
        ['"', ",", '""""', '"so"', "'"],
        ['"so"', "so", '""'],
        ["12", "7", "1984"],
        [*(f"0.{index}" for index in range(60)), "pan"],
        ["word", "0", "1"],
    ],
)
def test_numbers_and_quotation_marks_are_words(load, header, words):
    text = f"{len(words)} 2\n" * header + "".join(f"{word} 0.5 0.25\n" for word in words)
    assert list(load(text).words) == words


def test_a_first_row_that_counts_is_a_vector_among_integers(load):
    assert load("pan 1 2 3\npot 4 0 6\n").words == ("pan", "pot")


def test_the_documented_export_is_read(load):
    frame = pd.DataFrame([[0.5, 0.25]] * 3, ["pan", '"', "iOS 9.1"])
    assert load(frame.to_csv(sep=" ", header=False)).words == ("pan", '"', "iOS 9.1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5\t0.25\t1\n-2\t0.75\t3\n", "no word column"),
        ("1 0 2\n0 3 1\n1 1 1\n", "no word column"),
        ("V1,V2,V3\n4,0.5,1\n7,0.25,3\n", "no word column"),
        (",0,1\n0,0.5,1\n1,0.25,3\n", "no word column"),
        ("0,1,2\n0.5,0.5,1\n1.5,0.25,3\n", "no word column"),
        ("pan\t0.5,0.25,1\npot\t1.5,0.75,3\n", "no word column"),
        ("V1,V2,word\n0.5,1,pan\n", "line 2: expected a word, then numbers"),
        ("word,frequency,V1,V2\npan,120,0.5,1\n", "line 1: the column 'frequency'"),
        ("word pos x y\npan NN 0.5 1\n", "line 1: the column 'pos'"),
        ("pan,NN,0.5,1\n", "line 1: more than a word and 2"),
        ("pan 0 1\npot 0.5 0.25\n", "line 1: this may be a header"),
        ("word,1990,2000\npan,0.5,1\n", "line 1: this may be a header"),
        ("word,0.0,1.0\npan,0.5,1\n", "line 1: this may be a header"),
        ("pan,NA,NA\npot,0.5,1\n", "line 1: 0 numbers"),
        ("word,x,y\npan,0.5,1\npot,,1\nlid,2,3\n", "line 3: 1 numbers"),
        ("word,x,y\npan,0.5,1\n,0.25,1\n", "line 3: .* no word"),
        ("pan 0.5 1\nsay yes 1\n", "line 2: 1 numbers, after 'yes'"),
        ("pan;0,5;1\npot;1.5;2\n", "line 1: '0,5' has a decimal comma.*line 2"),
    ],
)
def test_an_ambiguous_or_incomplete_table_is_rejected(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)
