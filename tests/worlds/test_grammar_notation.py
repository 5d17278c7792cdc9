from contextlib import suppress
from copy import deepcopy
from itertools import product

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogmodels import ParseError, parse_formula
from microworld import Grammar
from microworld.grammar.notation import read_notation
from microworld.grammar.recognition import recognise_sentence

NESTED = """
% start S
Det[AGR=[NUM='sg']] -> 'a'
S -> NP[AGR=?a] V[AGR=?a]
NP[AGR=?a] -> Det[AGR=?a] N[AGR=?a] | Pro[AGR=?a]
Det -> "the"
N[AGR=[PER=3]] -> 'fish'
Pro[AGR=[NUM=sg, PER=1]] -> 'I'
V[AGR=[NUM=sg, PER=3]] -> 'is'
V[AGR=[NUM=pl]] -> 'are'
V[AGR=[PER=1]] -> 'am'
"""
GAPS = """
S -> NP[-WH] VP | NP[+WH] S/NP
S/?x -> NP[-WH] VP/?x
VP -> 'see' NP | 'say' S
VP/?x -> 'see' NP/?x | \\
    'say' S/?x
NP[-WH] -> 'we'
NP[+WH] -> 'who'
NP/NP ->
"""
SHARED = """
S -> Pair[L=[V=1], R=?r] Word[IS=?r]
Pair[L=(1)[], R->(1)] -> 'same'
Pair -> 'any'
Word[IS=[V=1]] -> 'one'
Word[IS=[V=2]] -> 'two'
"""
LAMBDAS = r"""
% start S
S[SEM=<?vp(?np)>] -> NP[SEM=?np] VP[SEM=?vp]
NP[SEM=<john>] -> 'john'
NP[SEM=(?a + AND + ?b)] -> 'both' Name[SEM=?a] Name[SEM=?b] 'never' 'never'
Name[SEM='Ann'] -> 'john'
VP[SEM=<\x.(bark(x) -> loud(x))>] -> 'barks'
VP[SEM=<\x.(?a(x) & ?b(x))>] -> VP[SEM=?a] 'and' VP[SEM=?b]
"""
COLLECTIONS = r"""
% start S
S[ALL=(((?a), (<loud(hum(low(x)))>, ')')) + ?b)] -> N[ALL=?a] V[ALL=?b]
S[ALL={{{?a}, (1, -2,)} + ?b + {/}}] -> V[ALL=?b] N[ALL=?a] 'too'
N[ALL=(/)] -> 'ann'
N[ALL={[ROLE=(a, {b})], <\x.(hum(x) -> loud(x))>}, NUM=sg] -> 'bo'
V[ALL=()] -> 'naps'
"""


def assert_same_language_as_nltk(text, longest):
    grammar, peer = (
        Grammar.parse(text),
        nltk.FeatureChartParser(nltk.grammar.FeatureGrammar.fromstring(text)),
    )
    words = {
        item
        for rule in peer.grammar().productions()
        for item in rule.rhs()
        if isinstance(item, str)
    }
    strings = (
        string for length in range(1, longest + 1) for string in product(words, repeat=length)
    )
    verdicts = {string: any(True for _ in peer.parse(list(string))) for string in strings}
    expected = {" ".join(string) for string, verdict in verdicts.items() if verdict}
    notation = read_notation(text, "grammar")
    assert {string: recognise_sentence(notation, string) for string in verdicts} == verdicts
    assert set(grammar.sentences(max_words=longest)) - {""} == expected
    return expected


@pytest.mark.parametrize(
    ("text", "longest"),
    [(NESTED, 3), (GAPS, 5), (SHARED, 2), (LAMBDAS, 4), (COLLECTIONS, 3)],
    ids=["nested", "gaps", "shared", "lambdas", "collections"],
)
def test_feature_grammars_have_nltks_sentences(text, longest):
    assert len(assert_same_language_as_nltk(text, longest)) > 1


def category(name):
    value = st.sampled_from(["1", "2", "?x", "?y"])
    features = st.dictionaries(st.sampled_from("FG"), value)
    return features.map(
        lambda values: f"{name}[{', '.join(f'{f}={v}' for f, v in values.items())}]"
    )


@settings(max_examples=40)
@given(st.data())
def test_random_feature_grammars_have_nltks_sentences(data):
    shapes = [
        "S -> A B A",
        "S -> B 'c'",
        "A -> 'a'",
        "A -> 'b'",
        "A -> A B",
        "B -> 'b'",
        "B -> 'c'",
    ]
    lines = [
        " ".join(data.draw(category(part)) if part in "AB" else part for part in shape.split())
        for shape in shapes
    ]
    assert_same_language_as_nltk(
        "\n".join(
            [
                *lines,
                "A[F=1, G=1] -> 'c'",
                "B[F=2] -> 'a'",
                "A -> 'a' 'a' 'a' 'a'",
                "B -> 'a' 'a' 'a' 'a'",
            ]
        ),
        3,
    )


def test_a_lambda_term_does_not_narrow_the_default_start():
    assert Grammar.parse("S[SEM=<rain>] -> 'rain'\nS[SEM=<snow>] -> 'snow'").words == (
        "rain",
        "snow",
    )


def test_categories_without_rules_are_listed_and_derive_nothing():
    text = "S -> N V | N V PP\nN[NUM=sg] -> 'ann'\nV -> 'naps' | 'sees' N[NUM=sgg] | snores"
    message = r"line 1, column 16: no rule rewrites PP.*likewise N \(line 3\), snores \(line 3\)"
    with pytest.warns(UserWarning, match=message) as record:
        assert assert_same_language_as_nltk(text, 3) == {"ann naps"}
    assert [warning.filename for warning in record] == [__file__]
    with pytest.warns(UserWarning, match="no rule for N fits"):
        grammar = Grammar.parse(text.replace("| N V PP", ""))
    assert deepcopy(grammar).probability("ann naps") == pytest.approx(1)


def test_curly_quotes_delimit_words():
    text = "S -> \u2018boy\u2019 | \u201cdog\u201d | \u2018it\u2019s\u2019 \u2018o'clock\u2019"
    assert Grammar.parse(text).sentences() == ["boy", "dog", "it\u2019s o'clock"]


def create_register_grammar(bit_count):
    """Return a grammar with `2 ** bit_count` categories, in which each word sets one bit."""

    def format_register(**values):
        bits = (f"B{i}={values.get(f'B{i}', f'?b{i}')}" for i in range(bit_count))
        return f"R[{', '.join(bits)}]"

    lines = ["S -> " + format_register(**{f"B{i}": 0 for i in range(bit_count)}), "R[B0=1] ->"]
    for i in range(bit_count):
        before, after = (format_register(**{f"B{i}": value}) for value in (0, 1))
        lines.append(f"{before} -> 'w{i}' {after}")
    return Grammar.parse("\n".join(lines))


def test_a_large_feature_grammar_tests_sentences_without_expansion(monkeypatch):
    monkeypatch.setattr("microworld.grammar.grammar._EAGER_FEATURE_VALUES", 10)
    grammar = create_register_grammar(40)
    assert len(grammar.words) == 40
    assert "w7 w0 w39" in grammar
    assert not any(sentence in grammar for sentence in ["w7 w0 w7", "w7", "", "w0 w40"])
    monkeypatch.setattr("microworld.grammar.grounding.ground.__defaults__", (1000,))
    with pytest.raises(ValueError, match="limit of 1,000 .*only `sentence in grammar`"):
        grammar.next_words("w7")


def test_a_large_feature_grammar_is_expanded_on_demand(monkeypatch):
    expected = create_register_grammar(4).next_words("w2")
    monkeypatch.setattr("microworld.grammar.grammar._EAGER_FEATURE_VALUES", 10)
    assert create_register_grammar(4).next_words("w2") == expected


def test_plain_nltk_symbols_and_terminals():
    grammar = Grammar.parse("""S^top -> NP-SBJ S<VP-PP> | VP/NP  # comment
        NP-SBJ -> 'New York' | "it's" | '#'
        S<VP-PP> -> '|' |
        VP/NP->'->'""")
    assert set(grammar.sentences()) == {
        "->",
        "New York",
        "it's",
        "#",
        "New York |",
        "it's |",
        "# |",
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GAPS.strip(),
        GAPS.replace("\n", "\r\n"),
        GAPS.replace("\n", "\r"),
        GAPS.replace(" ", "\t"),
        GAPS.replace("\n", " \n"),
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    (tmp_path / "g.fcfg").write_bytes(text.encode())
    for grammar in (Grammar.read(tmp_path / "g.fcfg"), Grammar.parse(text)):
        assert grammar.sentences(5) == Grammar.parse(GAPS).sentences(5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S -> 'a'\nS 'b'", "line 2, column 3: unexpected .*expected '->'"),
        ("S -> 'a\n", "line 1, column 6"),
        ("S -> A[F=((a)]", r"line 1, column 14.*'\)'"),
        ("S -> \u2018a' | 'b'", "column 6.*curly quote"),
        ("S -> 'a\u2019 | \u2018b'", "column 6.*curly quotes"),
        ("S -> 'a' | Np\nNP -> 'b' | NP NP", "column 12.*did you mean 'NP'"),
        ("S -> 'a' | Noun\nNouns -> 'b'", "column 12.*did you mean 'Nouns'"),
        ("S -> boy | dog", "column 6: no rule rewrites boy .words go in quotes.*likewise dog"),
        ("S -> A[F=]", "line 1, column 10.*a value"),
        (
            "S -> Noun\nNouns -> 'a'",
            "line 1, column 6: no rule rewrites Noun .*did you mean 'Nouns'",
        ),
        ("S -> N[NUM=sgg]\nN[NUM=sg] -> 'a'", "line 1, column 6: no rule for N fits"),
        ("S -> A\nA -> 'a' [0.5] | 'b' [0.4]", "line 2.*rules for A sum to 0.9"),
        ("S -> 'a' [0.5]\nS -> 'b'", "line 2.*all or none"),
        ("S[F=1, F=2] -> 'a'", "column 8: F is given twice"),
        ("S -> '</s>'", "cannot be a word"),
        ("S -> 'a' {p &}", "line 1, column 14"),
        ("S -> 'a' {p(?x)}", r"column 13: \?x is not in this rule"),
        ("S -> 'a' {$1}", r"\$1 is not in this rule"),
        ("S -> A[F=<x>]\nA[F=<y>] -> 'a'", "not evaluated"),
        ("S -> A[F=0]\nA[F=?x] -> 'a' | 'a' A[F=[G=?x]]", "line 2.*finite set of categories"),
        ("S" + "[F=" * 2000 + "1" + "]" * 2000 + " -> 'a'", "nest more than 30"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_have_their_place(text, message):
    with pytest.raises(ParseError, match=message):
        Grammar.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "no rules"),
        ("S -> S 'a'", "no sentences"),
        ("% start T\nS -> 'a'", "unknown category 'T'"),
    ],
)
def test_grammars_without_sentences(text, message):
    with pytest.raises(ValueError, match=message):
        Grammar.parse(text)


@pytest.mark.filterwarnings("ignore:(?s).*No sentence uses these alternatives")
@given(st.sampled_from([NESTED, GAPS, SHARED, LAMBDAS]), st.data())
def test_a_damaged_grammar_works_or_is_refused(text, data):
    place = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:place]
        + data.draw(st.text("[]{}'|?=/,-> \nS1$", max_size=2))
        + text[place + data.draw(st.integers(0, 2)) :]
    )
    with suppress(ValueError):
        grammar = Grammar.parse(damaged)
        assert all(sentence in grammar for sentence in grammar.sentences(4))


def test_a_language_that_cannot_be_listed_says_so():
    with pytest.raises(ValueError, match="infinitely many.*recursive"):
        Grammar.parse(GAPS).sentences()
    huge = Grammar.parse("S -> " + "D " * 12 + "\nD -> " + " | ".join(f"'{n}'" for n in range(10)))
    with pytest.raises(ValueError, match="too many to list"):
        huge.sentences()
    assert len(set(huge.sample(100))) == 100
    assert Grammar.parse("S -> S | A\nA -> S | 'a' |").sentences() == ["", "a"]


def test_parts_of_a_grammar():
    grammar = Grammar.parse(NESTED)
    assert grammar.starting_at("V[AGR=[NUM=sg]]").sentences() == ["am", "is"]
    assert grammar.without(["the", "a"]).sentences() == ["I am"]
    with pytest.raises(ValueError, match="unknown feature 'AGRR'"):
        grammar.starting_at("V[AGRR=1]")


def test_a_used_grammar_can_be_sent_to_a_worker():
    grammar = Grammar.parse(NESTED)
    assert grammar.next_words("a fish") == deepcopy(grammar).next_words("a fish") == {"is": 1}


MEANINGS = Grammar.parse("""
S -> Who[P=?p] Does[P=?p] | Does[P=?p] 'by' Who[P=?p] | 'not' S {~$2} | 'if' S 'then' S {$2 -> $4}
S -> 'someone' Does | 'it' 'rains' When {rain} | Event[E=?e] {?e}
Does[P=?q] -> 'wins' {wins(?q)} | 'wins' Where[P=?q] {wins(?q)}
Where[P=?r] -> 'outside' {outside(?r)}
When -> 'at night' {night}
Who[P=bob] -> 'bob' | 'kid'
Who[P=ann] -> 'kid'
Event[E=snow] -> 'snow'
""")


@pytest.mark.parametrize(
    ("sentence", "meaning"),
    [
        ("bob wins outside", "wins(bob) & outside(bob)"),
        ("wins outside by bob", "wins(bob) & outside(bob)"),
        ("kid wins", "wins(ann) | wins(bob)"),
        ("it rains at night", "rain & night"),
        ("if snow then not bob wins", "snow -> ~wins(bob)"),
        ("not not snow", "snow"),
    ],
)
def test_meanings(sentence, meaning):
    assert MEANINGS.meaning(sentence) == parse_formula(meaning)


@pytest.mark.parametrize(
    ("grammar", "sentence", "message"),
    [
        (MEANINGS, "someone wins", "no feature gives a name"),
        (MEANINGS, "bob", "not a whole sentence; the grammar expects wins"),
        (Grammar.parse(NESTED), "I am", "has no meanings"),
        (Grammar.parse("S -> 'a' {p} | S {$1 -> q}"), "a", "ever new meanings"),
    ],
)
def test_sentences_without_a_meaning(grammar, sentence, message):
    with pytest.raises(ValueError, match=message):
        grammar.meaning(sentence)
