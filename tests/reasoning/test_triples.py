import csv
import gzip
import io
import json
import warnings
import zipfile

import nltk
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from concepts import KnowledgeBase, Space, WordNet, read_triples
from concepts.knowledge import triples

FACTS = [
    ["ice cream", "IsA", "food", 2.5],
    ["null", "HasA", "na", 1.0],
    ["cat", "IsA", "dog", -1.0],
]
CLEAN = "head,relation,tail,weight\nice cream,IsA,food,2.5\nnull,HasA,NA,1\ncat,IsA,dog,-1\n"
BODY = CLEAN.partition("\n")[2]


def listed(source, **options):
    return read_triples(source, **options).iloc[:, :4].to_numpy().tolist()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "facts.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        BODY,
        BODY.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("2.5", "2,5"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "My facts, 2024\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace(",", " , ").replace("food ", '"Food"').replace("ice ", "Ice_"),
        CLEAN.replace("head,relation,tail,weight", "Subject,PREDICATE,Object,Score"),
        CLEAN.replace("null", "head,relation,tail,weight\nnull"),
        CLEAN.replace("IsA,dog,-1", "not IsA,dog,1"),
        pd.DataFrame(FACTS, columns=triples.COLUMNS).iloc[:, ::-1].to_csv(),
        gzip.compress(CLEAN.encode()),
    ],
)
def test_files_as_people_save_them(saved, content):
    assert listed(saved(content)) == FACTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("head,relation,tail\n", "no triples"),
        (CLEAN + "\ndog,IsA\n", "line 6: 2 cells, but expected 4"),
        (BODY + "a,b,c,1,2\n", "line 4: 5 cells"),
        (CLEAN + "dog,,pet,1\n", "line 5: the relation is empty"),
        (CLEAN + "dog,IsA,pet,much\n", "line 5: expected a number"),
        (CLEAN + "dog,IsA,pet,nan\n", "line 5: expected a number"),
        (CLEAN.replace("2.5", '"1,500"'), "line 2: .*decimals or thousands"),
        (CLEAN + '"dog,IsA,pet,1\na,b,c,1\n', "line 5: .*quotation mark"),
        (CLEAN + '"dog,IsA,pet,1\na",b,c,1\n', "line 5: .*several lines"),
        (CLEAN + "dog,NotIsA,pet,-1\n", "denied twice"),
        (CLEAN.replace("weight", "negated"), "which facts are false"),
        (CLEAN.replace("weight", "Tail"), "two columns"),
        (CLEAN.replace("tail", "thing"), "no column for the tail"),
        (BODY + CLEAN, "line 1: .*no title"),
        ("A title\n" + BODY, "line 1: 1 cell"),
        (("é" + BODY * 400).encode() + b"\xe9,IsA,b,1\n", "line 1201: not utf-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("".join(f"IsA,w{n},v{n}\n" for n in range(9)), "does not look like the relation"),
    ],
    ids=range(19),
)
def test_a_malformed_file_is_named_by_line(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_triples(saved(content))


def test_columns_frames_lists_and_limits(saved, monkeypatch):
    assert listed(saved("IsA\tdog\tpet\n"), columns=["relation", "head", "tail"]) == [
        ["dog", "IsA", "pet", 1]
    ]
    frame = pd.DataFrame(FACTS, columns=["source", "type", "target", "weight"], index=[7, 7, 9])
    assert listed(frame) == listed(FACTS) == listed(pd.DataFrame(FACTS)) == FACTS
    assert read_triples(read_triples(FACTS)).equals(read_triples(FACTS))
    for bad, message in [
        (frame.assign(target=["a", "b", None]), "row 9: the tail is empty"),
        (frame.assign(weight=[1, 2, None]), "row 9: expected a number"),
        (["dog", "IsA", "pet"], "triple 0 is 'dog'"),
        (7, "expected a path"),
        ("missing.csv", "cannot read"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_triples(bad)
    monkeypatch.setattr(triples, "MAX_TRIPLES", 2)
    with pytest.raises(ValueError, match="limit of 2"):
        read_triples(saved(CLEAN))


words = st.text('ab,;|"é= ', min_size=1, max_size=6).map(lambda text: " ".join(f"x{text}".split()))


@given(st.lists(st.tuples(words, words, words), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, mark):
    text = io.StringIO()
    csv.writer(text, delimiter=mark).writerows([triples.COLUMNS[:3], *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert [tuple(row[:3]) for row in listed(path)] == rows


def assertion(relation, head, tail, weight=1.0):
    details = json.dumps({"dataset": "/d/made/up", "weight": weight})
    return f"/a/[/r/{relation}/,{head}/,{tail}/]\t/r/{relation}\t{head}\t{tail}\t{details}\n"


def test_conceptnet_5(saved):
    text = (
        assertion("Antonym", "/c/en/hot/a", "/c/en/cold", 2)
        + assertion("Synonym", "/c/de/hund", "/c/en/dog")
        + assertion("IsA", "/c/de/hund", "/c/de/tier")
        + assertion("ExternalURL", "/c/en/dog", "http://example.org/dog")
        + assertion("NotCapableOf", "/c/en/king_penguin/n/wn/animal", "/c/en/fly")
    )
    path = saved(gzip.compress(text.encode()))
    for _ in range(2):  # the second time from the cache
        assert listed(path) == [
            ["hot", "Antonym", "cold", 2],
            ["cold", "Antonym", "hot", 2],
            ["king penguin", "CapableOf", "fly", -1],
        ]
    assert listed(path, language="de") == [["hund", "IsA", "tier", 1]]
    assert set(read_triples(path)["source"]) == {"ConceptNet 5"}
    for ending, message in [("/a/x\t/r/IsA\n", "line 6: 2 cells"), (text[:90], "line 6: .*JSON")]:
        with pytest.raises(ValueError, match=message):
            read_triples(saved(text + ending))


def test_a_small_wordnet(tmp_path):
    for part in ("verb", "adv"):
        (tmp_path / f"data.{part}").write_text("  1 The licence\n")
    (tmp_path / "data.noun").write_text(
        "01 05 n 02 Dog 0 domestic_dog 0 001 @ 02 n 0000 | barks\n02 05 n 01 pet 0 000 | kept\n"
    )
    (tmp_path / "data.adj").write_text(
        "01 00 a 02 hot(p) 0 warm 0 001 ! 02 a 0101 | x\n02 00 s 01 cold 0 000 | y\n"
    )
    found = {" ".join(row[:3]) for row in listed(tmp_path) if row[1] != "Synonym"}
    assert found == {"dog IsA pet", "domestic dog IsA pet", "hot Antonym cold"}
    (tmp_path / "data.adv").write_text("01 02 r 01 fast 0 002 ! 02 a 0101 | cut\n")
    with pytest.raises(ValueError, match="data.adv, line 1"):
        read_triples(tmp_path)


def test_wordnet_agrees_with_nltk(data, tmp_path, monkeypatch):
    with zipfile.ZipFile(data / "lexical/wordnet.zip") as archive:
        archive.extractall(tmp_path / "corpora")
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(nltk.corpus.reader.WordNetCorpusReader, "map_wn", lambda *_: None)
    ours = WordNet.read()
    assert (ours.members.shape[0], len(ours.words)) == (117_659, 147_306)
    sample = ["hot", "dog", "paris", "buy", "wheel", "snore", "bread", *ours.words[::900]]
    facts = ours.triples()
    links = {"IsA": "hypernyms", "PartOf": "part_holonyms", "MadeOf": "substance_meronyms"}
    links |= {"InstanceOf": "instance_hypernyms", "Entails": "entailments"}
    facts = facts[facts["head"].isin(sample) & facts["relation"].isin([*links, "Antonym"])]
    with warnings.catch_warnings(action="ignore"):
        peer = nltk.corpus.reader.WordNetCorpusReader(str(tmp_path / "corpora/wordnet"), None)
        expected = set()
        for word in sample:
            for lemma in peer.lemmas(word.replace(" ", "_")):
                expected |= {(word, "Antonym", other.name()) for other in lemma.antonyms()}
                for relation, link in links.items():
                    synsets = getattr(lemma.synset(), link)()
                    expected |= {(word, relation, x) for s in synsets for x in s.lemma_names()}
        for file in peer._data_file_map.values():
            file.close()
    expected = {(a, relation, b.lower().replace("_", " ")) for a, relation, b in expected}
    assert set(map(tuple, facts.iloc[:, :3].to_numpy())) == {x for x in expected if x[0] != x[2]}


def test_a_column_or_header_that_is_not_understood_is_refused(saved):
    facts = "cat,IsA,pet,1\ncat,IsA,fish,0\n"
    for name in ("correct", "Wahr"):
        with pytest.raises(ValueError, match=f"the column '{name}'"):
            read_triples(saved(f"head,relation,tail,{name}\n{facts}"))
    assert len(read_triples(saved(f"head,relation,tail,x\n{facts}"), ignore_columns=["x"])) == 2
    assert len(read_triples(saved(f"head,relation,tail,Notes\n{facts}"))) == 2
    assert read_triples(saved(f"head,relation,tail,polarity\n{facts}"))["weight"].tolist() == [
        1,
        -1,
    ]
    assert listed(saved("Subjekt,Beziehung,Objekt\ncat,IsA,pet")) == [["cat", "IsA", "pet", 1]]
    with pytest.raises(ValueError, match="line 1 may be a header"):
        read_triples(saved("onderwerp,verband,voorwerp\ncat,IsA,pet"))
    assert len(read_triples(saved("sun,heats,earth\nmoon,orbits,mars"))) == 2


@pytest.mark.parametrize("prefix", ["", "/c/en/"])
def test_conceptnet_uris_and_their_denials(prefix):
    words = [prefix + word for word in ("hen", "bird", "fly", "ice_cream")]
    facts = [
        ("/c/en/bird/n", "/r/CapableOf", "/c/en/fly/v/wn/motion"),
        ("/c/en/hen", "/r/NotCapableOf", "/c/en/fly"),
        ("/c/en/hen", "/r/Desires", "/c/en/ice_cream"),
    ]
    base = KnowledgeBase(Space(words, np.random.default_rng(0).normal(size=(4, 9))), facts)
    assert (len(base), len(base.denied)) == (2, 1)
    assert ("/c/en/bird", "/r/CapableOf", "/c/en/fly") in base
    assert "/c/en/fly" not in [answer.concept for answer in base.ask("/c/en/hen", "/r/CapableOf")]
