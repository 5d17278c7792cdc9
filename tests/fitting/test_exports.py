"""Raw exports of experiments: nothing is pooled, dropped or weighted unless the user says so."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cogmodels import read_table
from evaluations import read_choices


def simulate(participant_count=6, seed=0):
    """Return trials with the columns that a real experiment has, and none for the participant."""
    rng = np.random.default_rng(seed)
    sizes = np.concatenate([rng.permutation(5) + 1 for _ in range(8 * participant_count)])
    table = pd.DataFrame({"size": sizes, "category": np.array([*"AA", "", *"BB"])[sizes - 1]})
    table["response"] = np.where(rng.random(len(table)) < sizes / 6, "B", "A")
    table["hit"] = table["category"] == table["response"]
    table["colour"] = sizes % 2
    table["latency"] = rng.integers(300, 900, len(table))
    table["trial"] = np.tile(np.arange(40), participant_count)
    table["blockNumber"] = table["trial"] // 10
    return table, np.repeat(np.arange(participant_count) + 9000, 40)


@pytest.mark.parametrize(
    "name",
    ["Participant Private ID", "subject_nr", "Subject", "PROLIFIC_PID", "run_id", "ResponseId"],
)
def test_a_participant_column_is_found_by_its_name(name):
    table, participants = simulate()
    table = table.assign(**{"Participant Public ID": "BLINDED", name: participants})
    assert len(read_choices(table, "size").participants) == 6
    assert len(read_choices(table.set_index(name), "size").participants) == 6


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_any_other_column_that_groups_the_trials_must_be_named(seed, is_shuffled):
    table, participants = simulate(seed=seed)
    table["Kennung"] = participants
    if is_shuffled:
        table = table.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"grouped by 'Kennung' \(6 groups\)\. Name"):
        read_choices(table, "size")
    assert len(read_choices(table, "size", participant="Kennung").participants) == 6
    assert read_choices(table, "size", participant=False).counts.sum() == 240
    assert read_choices(table.drop(columns="Kennung"), "size").counts.sum() == 240


def test_padding_does_not_split_a_group(tmp_path):
    table, participants = simulate()
    table["Kennung"] = [f"{name}{' ' * (row % 40)}" for row, name in enumerate(participants)]
    table.to_csv(tmp_path / "trials.csv", index=False)
    with pytest.raises(ValueError, match=r"grouped by 'Kennung' \(6 groups\)"):
        read_choices(tmp_path / "trials.csv", "size")


def test_conditions_with_different_categories_are_not_merged():
    table, participants = simulate()
    table = table.assign(participant=participants, task=table["trial"] // 20)
    assert len(read_choices(table, "size").participants) == 6
    table.loc[table["task"] == 1, "category"] = table["category"].replace({"A": "B", "B": "A"})
    with pytest.raises(ValueError, match="grouped by 'task'"):
        read_choices(table, "size")
    data = read_choices(table, "size", participant=["participant", "task"])
    assert data.participants[:2] == ("9000, 0", "9000, 1")


@pytest.mark.parametrize("marker", ["null", "NULL", "NA", "#N/A", "undefined", "None", "Transfer"])
def test_a_missing_category_marks_a_transfer_item(marker):
    table, _ = simulate()
    expected = read_choices(table, "size")
    actual = read_choices(table.replace({"category": {"": marker}}), "size")
    assert actual.categories == ("A", "B")
    assert np.array_equal(actual.members, expected.members)


def test_a_category_that_nobody_chose_must_be_named():
    table = simulate()[0].replace({"category": {"": "0"}})
    with pytest.raises(ValueError, match="nobody chose the trained category '0'"):
        read_choices(table, "size")
    assert read_choices(table, "size", transfer=0).categories == ("A", "B")
    assert read_choices(table, "size", categories=["A", "B", 0]).categories == ("0", "A", "B")
    counts = pd.DataFrame({"size": [1, 2, 3], "category": [*"A0B"], "a": 1, "b": 3, "n": 4})
    with pytest.raises(ValueError, match="nobody chose the trained category '0'"):
        read_choices(counts, "size", counts={"A": "a", "B": "b"}, total="n")


def test_a_trial_counter_is_no_weight():
    table = simulate()[0].rename(columns={"trial": "count"})
    assert read_choices(table, "size").counts.sum() == 240
    assert read_choices(table, "size", count="count").counts.sum() == table["count"].sum()
    for altered in (table[table["hit"]], table.sort_values("size")):
        with pytest.raises(ValueError, match="'count' may count trials"):
            read_choices(altered, "size")
        assert read_choices(altered, "size", count=False).counts.sum() == len(altered)


TRIALS = "1,A,A,7\n2,A,B,7\n4,B,B,7\n5,B,B,7\n"
HEADER = "size,category,response,participant\n"
EXPORTS = {
    "PsychoPy": ("\ufeff" + HEADER + ",,,7\n" + TRIALS + "2,A,None,7\n", [2, 7]),
    "jsPsych": (HEADER + '"null","null","null","7"\n' + TRIALS + "2,A,113,7\n", [2, 7]),
    "Gorilla": (HEADER + TRIALS + "END OF FILE\n", [6]),
    "Qualtrics": (HEADER + 'Size,Group,Which?,ID\n"{""ImportId"":1}",{},{},{}\n' + TRIALS, [2, 3]),
    "E-Prime": ("C:\\lab\\merged.emrg2\n" + (HEADER + TRIALS + "3,,,7\n").replace(",", "\t"), [7]),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_rows_that_are_not_trials_are_skipped_only_on_request(name, tmp_path):
    text, lines = EXPORTS[name]
    path = tmp_path / "export.csv"
    path.write_text(text, encoding="utf-16" if name == "E-Prime" else "utf-8")
    with pytest.raises(ValueError, match=f"line {lines[0]}: .*skip_invalid=True"):
        read_choices(path, "size")
    data = read_choices(path, "size", skip_invalid=True)
    assert data.counts[0].tolist() == [[1, 0], [0, 1], [0, 1], [0, 1]]
    assert data.skipped["line"].tolist() == lines
    assert all(f"skipped because {reason}" in repr(data) for reason in data.skipped["reason"])


def test_skipping_never_hides_that_no_response_is_a_category():
    table = simulate()[0].replace({"response": {"A": "f", "B": "j"}})
    with pytest.raises(ValueError, match="unknown category.*No row is a valid trial"):
        read_choices(table, "size", skip_invalid=True)


def test_the_command_lists_the_skipped_rows(cli):
    Path("data.csv").write_text(EXPORTS["PsychoPy"][0] + TRIALS * 3, encoding="utf-8")
    command = "fit data.csv --features size --models prototype --folds 0"
    assert "--skip-invalid" in cli(command)[0]
    error, output = cli(f"{command} --skip-invalid")
    assert not error
    assert "1 skipped because response is missing" in output
    assert read_table("fits/skipped.csv").to_numpy().tolist() == [
        [2, "size is missing"],
        [7, "response is missing"],
    ]
