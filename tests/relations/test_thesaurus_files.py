import pytest

from concepts import Thesaurus


@pytest.mark.parametrize(
    "text",
    [
        "word,synonym 1,synonym 2,antonym\njoy,glee,cheer,grief\noak,tree,,\n",
        'word,synonyms,opposites,notes\njoy,"glee, cheer",grief,common\noak,tree,NA,\n',
        '"","word","synonyms","antonyms"\n"1","joy","glee;cheer","grief"\n"2","oak","tree",NA\n',
    ],
)
def test_every_column_of_related_words_is_read(text, tmp_path):
    (tmp_path / "thesaurus.csv").write_text(text, encoding="utf-16")
    thesaurus = Thesaurus.read(tmp_path / "thesaurus.csv")
    assert thesaurus.words == ("joy", "glee", "cheer", "grief", "oak", "tree")
    assert thesaurus.slices["synonym"].toarray().tolist() == [[1, 1, 1, 0, 0, 0], [0] * 4 + [1, 1]]
    assert thesaurus.slices["antonym"].toarray().tolist() == [[0, 0, 0, 1, 0, 0], [0] * 6]


def test_an_unknown_column_is_not_dropped(tmp_path):
    (tmp_path / "thesaurus.csv").write_text("word,synonyms,contraries\njoy,glee,grief\n")
    with pytest.raises(ValueError, match="the column 'contraries' is not one of"):
        Thesaurus.read(tmp_path / "thesaurus.csv")
    thesaurus = Thesaurus.read(tmp_path / "thesaurus.csv", ignore_columns=["contraries"])
    assert thesaurus.words == ("joy", "glee")
