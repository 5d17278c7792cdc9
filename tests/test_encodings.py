import json

import pytest

from concepts import Rules, TrainedMap
from microworld import Grammar, World, read_mesh

MAP = {"Width": 2, "Height": 2, "LocalTopology": 4, "GlobalTopology": "torus"}
READERS = {
    "grammar": (Grammar.read, "S -> 'WORD'", lambda grammar: grammar.words[0]),
    "world": (World.read, "WORD = 0.5", lambda world: world.events[0]),
    "rules": (Rules.read, "A(?x, ?y) -> B(?x, WORD)", lambda rules: rules.rules[0].conclusion.tail),
    "mesh": (read_mesh, 'Item "WORD" 1 "m"\nInput 1 Target 1', lambda items: items[0].name),
    "rasa": (
        TrainedMap.read_rasa,
        json.dumps(MAP | {"Embeddings": {"WORD": [1]}}),
        lambda trained: trained.words[0],
    ),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("word", "file_encoding", "encoding"),
    [
        ("café", "utf-8-sig", None),
        ("café", "latin-1", None),
        ("café", "utf-16", None),
        ("łąka", "iso8859-2", "iso8859-2"),
    ],
)
def test_a_word_is_decoded(tmp_path, reader, word, file_encoding, encoding):
    read, template, get_word = READERS[reader]
    (tmp_path / "file").write_text(template.replace("WORD", word), file_encoding)
    assert get_word(read(tmp_path / "file", encoding=encoding)) == word


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-99"])
def test_a_wrong_encoding_is_reported(tmp_path, reader, encoding):
    read, template, _ = READERS[reader]
    (tmp_path / "file").write_text(template.replace("WORD", "café"), "latin-1")
    with pytest.raises(ValueError, match=f"{encoding}.*encoding|encoding.*{encoding}"):
        read(tmp_path / "file", encoding=encoding)
