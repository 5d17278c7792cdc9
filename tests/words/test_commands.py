import numpy as np
import pytest
from spaces import gaussian, write_vectors

SPACE = gaussian(300, 30)


@pytest.fixture
def command(cli, monkeypatch):
    write_vectors(SPACE, "vectors.txt")
    monkeypatch.setenv("COGMODELS_VECTORS", "vectors.txt")

    return lambda line: (found := cli(line))[0] or found[1].split()


def test_the_commands_agree_with_python(command):
    assert command("nearest w1 -k 3")[1::2] == list(dict(SPACE.nearest("w1", 3)))
    assert command("nearest w1 w2=-2")[1::2] == list(dict(SPACE.nearest({"w1": 1, "w2": -2})))
    assert command("analogy w1 w2 w3")[1::2] == list(dict(SPACE.analogy("w1", "w2", "w3")))
    assert command("decompose w1 w2=-2 --signed") == ["-2.000", "w2", "1.000", "w1", "exact"]


@pytest.mark.parametrize("line", ["nearest a", "analogy a b c", "decompose a"])
def test_the_vector_options_reach_the_reader(command, tmp_path, line):
    (tmp_path / "cut.txt").write_bytes(b"a 1 0\nb 3 1\nc 1 1\nd\xc3 2 1\n")
    assert "cannot decode" in command(f"{line} --vectors cut.txt")
    assert isinstance(command(f"{line} --vectors cut.txt --errors replace"), list)
    assert "no sheet 'first'" in command(f"{line} --sheet first")


@pytest.mark.parametrize("delimiter", [" ", ",", ";", "\t", "\n"])
def test_queries_from_a_file(command, delimiter):
    vector = SPACE.blend({"w7": 3, "w8": 1})
    np.savetxt("sum.csv", [vector], delimiter=delimiter)
    np.save("sum.npy", vector)
    for name in ("sum.csv", "sum.npy"):
        assert command(f"decompose --file {name}") == ["3.000", "w7", "1.000", "w8", "exact"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nearest W1", "did you mean 'w1'"),
        ("nearest", "give either"),
        ("decompose w1=much", "WORD=WEIGHT"),
        ("decompose --file vectors.txt", "vectors.txt, line 1"),
        ("decompose --file missing.npy", "cannot read"),
        ("analogy w1 w2 w3 --vectors missing", "no such file"),
    ],
)
def test_bad_input_gets_one_message(command, line, message):
    assert message in command(line)
