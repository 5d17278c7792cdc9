import bz2
import json
import re
import zipfile
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from concepts.text import counting
from concepts.text.documents import documents


def bags(corpus, unit="auto", tokens="words"):
    words, counts = counting.counted(documents(corpus, unit), None, 1, tokens)
    return [{words[n]: x for n, x in enumerate(row) if x} for row in counts.toarray()]


@given(st.lists(st.text("abÉé1 \t\n.-'", max_size=30), max_size=8), st.sampled_from([5, 999]))
def test_counts_agree_with_a_regular_expression(texts, batch):
    texts = [*texts, "a"]
    expected = [Counter(re.findall(r"\w+", text.lower())) for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "_CHARACTERS_AT_ONCE", batch)
        assert bags(texts) == list(filter(None, expected))
        counts, others = counting.counts_of(texts, {"a": 0}, 1, "words")
    assert counts.toarray()[:, 0].tolist() == [bag["a"] for bag in expected]
    assert others.tolist() == [bag.total() - bag["a"] for bag in expected]


def test_any_script():
    found = bags(
        ["हिन्दी भाषा।", "Привет, МИР 👩\u200d🔧 ❤\ufe0f", "猫が好き", "Cafe\u0301 café", "ΟΔΟΣ"]
    )
    assert list(map(set, found)) == [
        {"हिन्दी", "भाषा"}, {"привет", "мир"}, {"猫", "が", "好", "き"}, {"café"}, {"οδος"}
    ]  # fmt: skip
    assert bags([["北京", "ice_cream"]], tokens="spaces") == [{"北京": 1, "ice_cream": 1}]


def test_the_forms_of_a_corpus(tmp_path):
    expected = bags(["Cat purrs", "Cat naps", "R&D costs"])
    articles = [{"title": "Cat", "text": "purrs\n\nnaps"}, {"title": "R&D", "text": "costs"}]
    tagged = "".join(
        '<doc id="1" title="{0}">\n{0}\n\n{1}\n</doc>\n'.format(*article.values())
        for article in articles
    )
    (tmp_path / "tags").write_bytes(bz2.compress(tagged.replace('"R&', '"R&amp;').encode()))
    (tmp_path / "json").write_text("\n".join(map(json.dumps, articles)))
    pd.DataFrame(articles).to_parquet(tmp_path / "wiki.parquet")
    (tmp_path / "plain").write_bytes(b"\xef\xbb\xbfCat purrs\r\n\r\nCat naps\r\nR&D costs")
    (tmp_path / "folder/inner").mkdir(parents=True)
    (tmp_path / "folder/.hidden").write_bytes(b"\xff")
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        for name, text in [("a.txt", "Cat purrs\nCat naps"), ("inner/b.txt", "R&D costs")]:
            (tmp_path / "folder" / name).write_text(text)
            archive.writestr(name, text)
    for name in ("tags", "json", "wiki.parquet", "plain", "folder", "zip"):
        assert bags(str(tmp_path / name)) == expected, name
    assert len(bags([tmp_path / "folder", "one more"], "file")) == 3
    assert list(documents(tmp_path / "tags", titles=False)) == ["purrs", "naps", "costs"]


def test_wrapped_lines_are_joined_and_others_are_not(tmp_path):
    path, line = tmp_path / "text", "a line of some length that runs on and on"
    path.write_text(f"{line}\n{line}\nends.\n\n" * 3)
    assert (len(bags(path)), len(bags(path, "line"))) == (3, 9)
    path.write_text(f"{line}.\n{line}.\nends.\n\n" * 3)
    assert (len(bags(path)), len(bags(path, "paragraph"))) == (9, 3)
    path.write_text(f"{line}\n" * 9)
    assert len(bags(path)) == 9


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "corpus is empty"),
        (b"... !!!\n", "corpus is empty"),
        (b"fine\ncaf\x81", "line 2: not utf-8"),
        ("text".encode("utf-16-le"), "not UTF-8"),
        (b'{"text": "a"}\n{"txet": "b"}', "line 2: expected JSON"),
    ],
)
def test_a_bad_corpus(tmp_path, content, message):
    (path := tmp_path / "corpus.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        bags(path)
    with pytest.raises(ValueError, match="as Paths"):
        bags([str(path)])
    with pytest.raises(ValueError, match="text 1 is nan"):
        bags(["a", float("nan")])
