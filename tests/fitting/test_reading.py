from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluations import fit_choices, read_choices
from evaluations.studies.categories.five_four import FiveFour

TRIALS = "participant,size,category,response\np,0.5,A,A\np,0.5,A,B\np,2,B,B\np,1,,A\np,0.5,A,A\n"
COUNTS = "size,category,a,b,n,share\n0.5,A,2,1,3,0.6666666667\n2,B,0,1,1,0\n1,,1,0,1,1\n"


def read(text, tmp_path, **options):
    (tmp_path / "data.csv").write_bytes(text.encode())
    return read_choices(tmp_path / "data.csv", ["size"], **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (TRIALS, {}),
        ("\ufeffStudy 1\r\n\r\n" + TRIALS.replace("\n", ",,\r\n,,,\r\n"), {}),
        (TRIALS.replace(",", ";").replace(".", ","), {}),
        (TRIALS.replace(",", "\t").replace("participant\tsize", "Subject\tSize "), {}),
        (TRIALS.replace(",,", ",NA,").replace("B,B", "B,b"), {}),
        ("size,category,response,Count\n0.5,A,A,2\n0.5,A,B,1\n2,B,B,1\n1,,A,1\n1,,B,0", {}),
        (COUNTS, {"counts": {"A": "a", "B": "b"}}),
        (COUNTS, {"counts": {"A": "a", "B": "b"}, "total": "n"}),
        (COUNTS, {"counts": {"B": "b"}, "total": "n"}),
        (COUNTS, {"proportions": {"A": "share"}, "total": "n"}),
    ],
)
def test_every_layout_gives_the_same(text, options, tmp_path):
    found = read(text, tmp_path, **options)
    assert (found.categories, found.stimuli.ravel().tolist()) == (("A", "B"), [0.5, 2, 1])
    np.testing.assert_allclose(found.counts[0], [[2, 1], [0, 1], [1, 0]], atol=1e-6)
    assert found.members[0].tolist() == [[1, 0], [0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (TRIALS.replace("size", "sise"), {}, "unknown column 'size'; did you mean 'sise'"),
        (TRIALS.replace("participant", "SIZE"), {}, "two columns"),
        ("1,2,3\n", {}, "no header"),
        (TRIALS.replace("participant", "Freq"), {}, "'freq' may count trials"),
        (TRIALS + "\np,1,,C\n", {}, "line 8: unknown category 'C'"),
        (TRIALS + "p,1,A,\n", {}, "line 7: response is empty"),
        (TRIALS + "p,,A,A\n", {}, "line 7: size is empty"),
        (TRIALS + ",1,A,A\n", {}, "line 7: participant is empty"),
        (TRIALS + "p,big,A,A\n", {}, "line 7: size: expected a number"),
        (TRIALS + "p,0,5,A,A\n", {}, "line 7: 5 cells"),
        (TRIALS + "q,1,A,A\n", {}, "participant q has no stimulus trained in B"),
        (TRIALS.replace("2,B", "2,A"), {}, "1 trained categories"),
        (
            COUNTS + "3,,5,0,4,1\n",
            {"counts": {"A": "a"}, "total": "n"},
            "line 5: .*above the total",
        ),
        (
            COUNTS + "3,,1,1,4,1\n",
            {"counts": {"A": "a", "B": "b"}, "total": "n"},
            "line 5: .*short",
        ),
        (COUNTS + "3,,-1,1,4,1\n", {"counts": {"A": "a", "B": "b"}}, "line 5: a is -1"),
        (COUNTS + "3,,1,1,4,50\n", {"proportions": {"A": "share"}, "total": "n"}, "from 0 to 1"),
        (COUNTS, {"counts": {"A": "share"}, "total": "n"}, "line 2: .*whole number"),
        (COUNTS, {"counts": {"A": "a"}}, "no count for B"),
    ],
    ids=range(18),
)
def test_a_bad_row_is_named(text, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(text, tmp_path, **options)


@given(
    st.lists(st.tuples(st.sampled_from("pq"), st.integers(0, 4), st.integers(1, 3)), max_size=30)
)
def test_no_trial_is_lost(trials):
    trials += [(who, size, size) for who in "pq" for size in (1, 2, 3)]
    table = pd.DataFrame(trials, columns=["subject", "size", "response"])
    table["category"] = table["size"].where(table["size"].between(1, 3))  # floats, with gaps
    found = read_choices(table, "size").table().query("count > 0")
    counts = {(x.participant, x.size, int(x.response)): x.count for x in found.itertuples()}
    assert counts == {trial: trials.count(trial) for trial in trials}
    assert read_choices(table, "size", participant=False).counts.sum(axis=(1, 2)) == [len(trials)]


def test_the_command(cli):
    data = fit_choices("context", FiveFour().prepare()).simulate()
    data.table().assign(participant="=1+1").to_csv("data.csv", index=False)
    start = "fit data.csv --features d1,d2,d3,d4"
    options = (
        "--fix bias=equal --tie attention[d1],attention[d3] --bound ridge=0.1,9 --free scaling"
    )
    error, text = cli(f"{start} --models context,prototype,sparse {options}")
    assert not error
    assert "9 trained and 7 transfer" in text
    fits = pd.read_csv("fits/fits.csv")
    assert (fits["free"].tolist(), set(fits["participant"])) == ([4, 1, 3], {"'=1+1"})
    expected = fit_choices("prototype", data, fixed={"bias": 0.5}).table["aic"].item()
    assert fits["aic"][1] == pytest.approx(expected)
    assert len(list(Path("fits").iterdir())) == 5
    assert "not an empty folder" in cli(f"{start} --out fits")[0]
    assert "has rigde to set" in cli(f"{start} --fix rigde=1")[0]
    assert "folds must be" in cli(f"{start} --folds 17")[0]
