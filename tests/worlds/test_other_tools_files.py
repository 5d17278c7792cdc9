import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from microworld import MeshItem, SituationSpace, World, mesh_items, read_mesh, write_mesh

EVENTS, VECTORS = ("play(a,b)", "rain"), [[1, 0.5, 0], [0, 0.25, 1]]
MATRIX = "play(a,b) rain\n1 0\n0.5 0.25\n0 1\n"


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return file


@pytest.mark.parametrize(
    "text",
    [
        MATRIX,
        "\ufeffMy space\r\n\r\n" + MATRIX.replace("\n", " \r\n"),
        MATRIX.replace(" ", "\t"),
        MATRIX.replace(" ", ",") + ",\n",
        MATRIX.replace(" ", ";").replace("\n", ";\n"),
        MATRIX.replace(" ", ";").replace(".", ","),
        MATRIX.replace(".", ",").replace(" ", "\t"),
        '"play(a, b)","rain"\nTRUE,FALSE\n0.5,0.25\n0,1\n',
        "play(a,b) 1 0.5 0\nrain 0 0.25 1\n",
    ],
)
def test_a_matrix_as_people_save_it(file, text):
    space = SituationSpace.read(file(text))
    assert (space.events, space.vectors.tolist()) == (EVENTS, VECTORS)


@given(arrays(float, (2, 4), elements=st.floats(0, 1)))
def test_a_matrix_comes_back_the_same(tmp_path_factory, vectors):
    path = tmp_path_factory.getbasetemp() / "matrix"
    SituationSpace(EVENTS, vectors).write(path)
    assert np.array_equal(np.loadtxt(path, skiprows=1).T, vectors)
    assert np.array_equal(SituationSpace.read(path).vectors, vectors)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRIX + "1\n", "line 5: expected 2 numbers"),
        (MATRIX + "1 nan\n", "line 5: nan"),
        (MATRIX + "1 2\n", "line 5: 2 is not a number from 0 to 1"),
        ("a b\nx y\n1 0\nz\n", "line"),
        ("a b\nNA 1\n1 0\n", "line 2"),
        ("a b\nNA NA\n1 0\n", "line 2"),
        ("a b\n1 NA\n1 0\n", "line 2"),
        ("a b c\nx y z\n1 0 1\n", "line 1: this is as wide as the header"),
        ("a a\n1 0\n", "line 1: expected distinct"),
        ("1 0\n1 1\n", "header"),
        ("a b\n", "rows of numbers"),
        ("", "empty"),
    ],
)
def test_a_damaged_matrix(file, text, message):
    with pytest.raises(ValueError, match=message):
        SituationSpace.read(file(text))


@pytest.mark.parametrize("name", ["sample.observations", "dfs_sample.matrix"])
def test_files_that_the_tools_wrote(data, name):
    path = data / "frank2009" / name
    expected, world = np.loadtxt(path, skiprows=1), World.from_observations(path)
    assert np.array_equal(SituationSpace.read(path).vectors.T, expected)
    assert list(map(world.probability, world.events)) == pytest.approx(expected.mean(axis=0))


NEW = 'Dimensions 2 1\n\nBeginItem\nName "b a"\nMeta "x & y"\n'
NEW += "Input 0 1 Target 0.5\nInput 1 0 Target 0.5\nEndItem\n"
OLD = 'Item "b a" 2 "x & y"\nInput 0 1 Target 0.5\nInput 1 0 Target 0.5\n'


def test_mesh_sets(file, tmp_path):
    write_mesh(tmp_path / "set", mesh_items(["b a"], [[0.5]], meta=["x & y"]))
    assert (tmp_path / "set").read_text() == NEW
    for text in (NEW, OLD, "\ufeff# note\r\n" + NEW.replace("\n", "\r\n").replace("0 1", "0\t1")):
        ((name, meta, inputs, targets),) = read_mesh(file(text))
        assert (name, meta) == ("b a", "x & y")
        assert (inputs.tolist(), targets.tolist()) == ([[0, 1], [1, 0]], [[0.5], [0.5]])


def test_a_mesh_set_of_next_words(tmp_path):
    write_mesh(tmp_path / "set", mesh_items(["b a"], words=["c", "b", "a"]), legacy=True)
    np.testing.assert_equal(read_mesh(tmp_path / "set")[0].targets, [[0, 0, 1], [np.nan] * 3])


def test_an_absent_mesh_target_is_written_in_the_form_that_skips_it(tmp_path):
    item = MeshItem("b a", "", np.eye(2), np.array([[np.nan], [0.5]]))
    with pytest.warns(UserWarning, match="loadLegacySet"):
        write_mesh(tmp_path / "set", [item])
    lines = (tmp_path / "set").read_text().splitlines()
    assert lines[2:] == ['Item "b a" 2 " "', "Input 1 0", "Input 0 1 Target 0.5"]
    np.testing.assert_equal(read_mesh(tmp_path / "set"), [item])


@pytest.mark.parametrize(("text", "expected"), [(NEW, 0), (OLD, np.nan)])
def test_an_absent_mesh_target_is_read_as_mesh_reads_it(file, text, expected):
    (item,) = read_mesh(file(text.replace("0 1 Target 0.5", "0 1")))
    np.testing.assert_equal(item.targets, [[expected], [0.5]])


@pytest.mark.parametrize("text", [NEW, OLD])
def test_mesh_comments(file, text):
    commented = "%first\n" + text.replace("Input 1 0", "% Input 1 1\n # Input 0 0\nInput 1 0")
    (item,) = read_mesh(file(commented.replace("x & y", "50% #1")))
    assert (item.meta, item.inputs.tolist()) == ("50% #1", [[0, 1], [1, 0]])


@pytest.mark.parametrize(("dimensions", "digits"), [(1800, 12), (2500, 9), (3400, 6)])
def test_long_mesh_lines_are_rounded_to_fit(tmp_path, dimensions, digits):
    targets = np.random.default_rng(0).random((1, dimensions))
    with pytest.warns(UserWarning, match=f"rounded to {digits} digits"):
        write_mesh(tmp_path / "set", mesh_items(["a"], targets))
    assert max(map(len, (tmp_path / "set").read_bytes().split(b"\n"))) <= 32_766
    np.testing.assert_allclose(
        read_mesh(tmp_path / "set")[0].targets, targets, 10.0 ** (1 - digits)
    )


def test_the_mesh_line_limit_counts_bytes(tmp_path):
    meta = "é" * 16_379 + "a"  # With `Meta ""`, 32,766 bytes.
    write_mesh(tmp_path / "set", mesh_items(["a"], [[1 / 3]], meta=[meta]))
    with pytest.raises(ValueError, match="32,767 bytes.*32,768"):
        write_mesh(tmp_path / "set", mesh_items(["a"], [[0]], meta=[meta + "a"]))
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
    assert read_mesh(tmp_path / "set")[0].targets.tolist() == [[1 / 3]]


@pytest.mark.parametrize(
    ("inputs", "targets"),
    [([[1]], [[np.nan, 1]]), ([[1]], [[np.inf]]), ([[np.nan]], [[1]]), ([[1], [0]], [[1]])],
)
def test_items_that_mesh_cannot_represent(tmp_path, inputs, targets):
    with pytest.raises(ValueError, match="item 'a' needs"):
        write_mesh(tmp_path / "set", [MeshItem("a", "", np.array(inputs), np.array(targets))])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NEW.replace("EndItem\n", ""), "line 7: the file ends within"),
        (NEW.replace("Input 1 0", "Input 1"), "line 7: expected 2 finite input"),
        (NEW.replace("0 1 T", "0 x T"), "line 6"),
        (OLD.replace(" 2 ", " 3 "), "ends within"),
        (OLD.replace(" 2 ", " 1 "), "line 3: expected BeginItem"),
        ("", "no items"),
    ],
)
def test_a_damaged_mesh_set(file, text, message):
    with pytest.raises(ValueError, match=message):
        read_mesh(file(text))


@pytest.mark.parametrize(("whole", "read"), [(NEW, read_mesh), (MATRIX, SituationSpace.read)])
def test_random_damage_never_gives_a_traceback(file, whole, read):
    random, refused = np.random.default_rng(0), 0
    for place in random.integers(len(whole), size=300):
        try:
            read(file(whole[:place] + random.choice([*'"\n ,(x9', ""]) + whole[place + 1 :]))
        except ValueError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    "text",
    [
        "heavy rain,sun\nyes,no\nNo,YES\nno,yes\n",
        ",heavy_rain,sun\n0,1,0\n1,0,1\n2,0,1\n",
        '"heavy_rain" "sun"\n"1" TRUE FALSE\n"2" FALSE TRUE\n"3" FALSE TRUE\n',
        "heavy_rain,sun,Remarks\n1,0,checked\n0,1,\n0,1,\n",
        "sep=;\nheavy_rain;sun\n1;0\n\n0;1\n0;1\n;\n",
    ],
)
def test_observations_as_people_save_them(file, text):
    world = World.from_observations(file(text))
    assert world.events == ("heavy_rain", "sun")
    assert world.probability("heavy_rain & ~sun") == pytest.approx(1 / 3)


def test_an_observation_with_every_cell_empty_is_not_dropped(file):
    with pytest.raises(ValueError, match="line 3: every cell is empty"):
        World.from_observations(file("rain,sun\n1,0\n,\n0,1\n"))
