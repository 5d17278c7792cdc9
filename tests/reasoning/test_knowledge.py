from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import optimize
from spaces import gaussian

from concepts import Evidence, Fact, KnowledgeBase, Rules, Space, UnknownWordError

WORDS = [
    "emperor",
    "penguin",
    "sparrow",
    "bird",
    "animal",
    "fly",
    "wing",
    "nest",
    "ice",
    "cream",
    "Paris",
    "dog",
    "house",
]
SPACE = Space(WORDS, gaussian(len(WORDS), 40).vectors)
BIRDS = [
    ("emperor", "IsA", "penguin"),
    ("penguin", "IsA", "bird"),
    ("sparrow", "IsA", "bird"),
    ("bird", "CapableOf", "fly"),
    ("bird", "HasA", "wing"),
    ("wing", "AtLocation", "nest"),
    ("penguin", "NotCapableOf", "fly"),
]
BASE = KnowledgeBase(SPACE, BIRDS)


def concepts(answers):
    return [answer.concept for answer in answers]


def test_combining_accents_in_rules_are_composed():
    (rule,) = Rules.parse("A(?x, ?y) -> B(?x, cafe\u0301)").rules
    assert rule.conclusion.tail == "caf\u00e9"


def test_sources_merge_and_what_is_lost_is_counted():
    other = [
        ("Sparrow", "is_a", "BIRD"),
        ("penguin", "capable of", "fly", 9),
        ("ice_cream", "AtLocation", "paris"),
        ("zorb cream", "IsA", "dog"),
        ("dog", "IsA", "bird", 0),
    ]
    for base in (KnowledgeBase(SPACE, BIRDS, other), BASE.with_facts(other)):
        assert base.relations == BASE.relations
        assert str(base).endswith("7 facts, 10 concepts, 4 relations; 1 denied, 3 dropped>")
        assert dict(base.dropped[["head", "reason"]].to_numpy()) == {
            "zorb cream": "no vector", "dog": "weight 0", "penguin": "denied"
        }  # fmt: skip
        assert ("Ice cream", "at location", "Paris") in base
        assert ("penguin", "CapableOf", "fly") not in base
    assert len(BASE) == 6


def test_a_phrase_is_the_mean_of_its_words():
    units = SPACE.vectors / np.linalg.norm(SPACE.vectors, axis=1, keepdims=True)
    mean = units[SPACE.rows(["dog", "house"])].sum(axis=0)
    expected = mean / np.linalg.norm(mean) - units.sum(axis=0) / (len(WORDS) + 40)
    base = BASE.with_concepts(["dog house", "dog-house"])
    np.testing.assert_allclose(
        base.vectors[-2:], [expected / np.linalg.norm(expected)] * 2, atol=1e-6
    )


def test_a_denied_fact_is_never_an_answer_and_a_new_one_counts_at_once():
    assert concepts(BASE.ask("sparrow", "CapableOf"))[0] == "fly"
    assert "fly" not in concepts(BASE.ask("penguin", "CapableOf", k=99))
    assert "penguin" not in concepts(BASE.ask("?", "CapableOf", "fly", k=99))
    assert BASE.rank("penguin", "CapableOf", "fly") == np.inf
    assert BASE.chain("emperor", "bird").validity == "deduction"
    later = BASE.with_facts([("dog", "IsA", "animal"), ("penguin", "IsA", "bird", -1)])
    assert later.ask("dog", "IsA")[0][::2] == ("animal", "known")
    assert later.chain("emperor", "bird").validity == "conjecture"
    assert "animal" not in concepts(later.ask("dog", "IsA", k=99, known=False))


@pytest.fixture(scope="module")
def studied():
    """People near their fields, offset by one direction."""
    random = np.random.default_rng(0)
    topics, (person, field) = random.normal(size=(60, 50)), random.normal(size=(2, 50))
    words = [f"{kind}{n}" for kind in ("person", "field") for n in range(60)]
    space = Space(words, np.vstack([topics + person, topics + field]))
    return KnowledgeBase(space, [(f"person{n}", "Studies", f"field{n}") for n in range(60)])


def test_analogy_finds_an_answer_that_the_relation_never_has(studied):
    base = studied.without([("person0", "Studies", "field0")])
    forward = base.ask("person0", "Studies", method="analogy")[0]
    backward = base.ask(relation="Studies", tail="field0", method="analogy")[0]
    assert (forward.concept, backward.concept, forward.basis) == ("field0", "person0", "analogy")
    assert all(fact in base for fact in forward.support + backward.support)
    assert base.ask("person0", "Studies", unseen=True)[0].concept == "field0"
    order = concepts(base.ask("person0", "Studies", k=200))
    for place in (0, 5, 70):
        assert base.rank("person0", "Studies", order[place]) == place + 1


def test_the_simplex_and_the_scores_follow_their_definitions(studied):
    evidence = Evidence(1, 2, 3, 4, 5, 6, neighbours=8, ridge=0.05)
    vector = dict(zip(studied.concepts, studied.vectors.astype(float), strict=True))
    query = vector["person0"]
    near = sorted(range(1, 60), key=lambda n: -vector[f"person{n}"] @ query)[:8]
    heads, tails = (np.array([vector[f"{x}{n}"] for n in near]) for x in ("person", "field"))
    weights = optimize.minimize(
        lambda w: ((w @ heads - query) ** 2).sum() + 0.05 * w @ w,
        np.full(8, 1 / 8),
        bounds=[(0, 1)] * 8,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    ).x
    votes = {f"field{n}": weight for n, weight in zip(near, weights, strict=True)}
    point = 2 * weights @ tails + 3 * (query - weights @ heads) + 4 * query + 5 * vector["field0"]
    for name, score, *_ in studied.ask("person0", "Studies", k=200, method=evidence):
        logs = np.log(votes.get(name, 0) + 0.01) + 6 * np.log(name.startswith("field") + 0.5)
        assert score == pytest.approx(logs + vector[name] @ point, abs=1e-3)


def test_validity():
    chain = BASE.chain("emperor", "wing")
    assert chain.concepts == ("emperor", "penguin", "bird", "wing")
    assert chain.conclusion == chain.inferences[-1].conclusion == ("emperor", "HasA", "wing")
    assert BASE.chain("emperor", "wing", "IsA").validity == "connected"
    assert BASE.chain("sparrow", "nest").validity == "connected"
    assert BASE.chain("sparrow", "fly").validity == "deduction"
    assert BASE.chain("penguin", "fly").validity == "contradicted"
    assert BASE.chain("emperor", "fly").denied == (("penguin", "CapableOf", "fly"),)
    assert BASE.chain("emperor", "fly").validity == "contradicted"
    (back,) = BASE.chain("wing", "bird", among=[]).hops
    assert (back.kind, back.support) == ("association", (("bird", "HasA", "wing"),))


def test_the_five_steps_prefer_a_deduction_to_a_shorter_chain():
    base = BASE.with_facts([("emperor", "Likes", "wing")])
    assert len(base.chain("emperor", "wing").hops) == 1
    answer, chain = base.reason("emperor", "HasA")[0]
    assert (answer.concept, len(chain.hops), chain.validity) == ("wing", 3, "deduction")
    backwards = {x.concept: y.validity for x, y in base.reason("?", "HasA", "wing")}
    assert (backwards["sparrow"], backwards["nest"]) == ("deduction", "conjecture")


def test_a_guess_is_an_analogy_only_with_a_parallel_fact_and_no_denial(studied):
    base = studied.without([("person0", "Studies", "field0")])
    (hop,) = base.chain("person0", "field0").hops
    assert (hop.kind, hop.relation, hop.support[0] in base) == ("analogy", "Studies", True)
    denied = base.with_facts([("person0", "Studies", "field0", -1)])
    assert denied.chain("person0", "field0").hops[0].kind == "association"
    assert base.chain("person0", "person1").hops[0].kind == "association"


@pytest.mark.parametrize("dimensions", [2, 300])
def test_chains_in_a_random_graph_are_real_and_use_only_the_named_terms(dimensions):
    random, space = np.random.default_rng(0), gaussian(1500, dimensions)
    edges = {(f"w{a}", f"w{b}") for a in range(1500) for b in random.integers(1500, size=3)}
    base, onward = (
        KnowledgeBase(space, [(a, "To", b) for a, b in sorted(edges)]),
        dict(sorted(edges)),
    )
    for start in space.words[:20]:
        chain = base.chain(start, onward[onward[onward[start]]])
        assert set(pairwise(chain.concepts)) <= edges
        assert set(chain.concepts) <= set(chain.terms)
        assert len(chain.terms) < 500
        assert len(chain.hops) <= 3


def test_the_drawing_keeps_text_as_text(tmp_path):
    base = KnowledgeBase(Space(["$\\x$", "b"], np.eye(2)), [("$\\x$", "$\\y$", "b")])
    ax = base.chain("$\\x$", "b").plot()
    ax.figure.savefig(tmp_path / "chain.pdf")
    assert {"$\\x$", "fact: $\\y$"} <= {text.get_text() for text in ax.texts}
    pyplot.close(ax.figure)


def test_rules_of_ones_own(tmp_path):
    path = tmp_path / "mine.rules"
    path.write_bytes(
        b"\xef\xbb\xbf# mine\r\nhas_a(?x, ?y) AND AtLocation(?y, Nest) -> Nests(?x, nest)"
    )
    alone = KnowledgeBase(SPACE, BIRDS, rules=Rules.read(path))
    assert alone.chain("bird", "nest", "nests").conclusion == ("bird", "Nests", "nest")
    assert alone.chain("sparrow", "nest").validity == "connected"
    both = KnowledgeBase(SPACE, BIRDS, rules=Rules.default() + Rules.read(path))
    assert both.chain("sparrow", "nest").validity == "deduction"
    assert Rules.parse(str(Rules.default())) == Rules.default()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("IsA(?x, ?y) | HasA(?x, ?y) -> R(?x, ?y)", "expected a rule"),
        ("~IsA(?x, ?y) -> R(?x, ?y)", "expected a rule"),
        ("IsA(?x) -> R(?x, ?x)", "expected a rule"),
        ("IsA(?x, ?y)", "expected a rule"),
        ("IsA(?x, ?y) -> R(?x, ?z)", "in no condition"),
        ("IsA(x, y) -> R(x, y)", "no variable"),
        ("IsA(?x, y) -> R(?x, y)", "write a variable as"),
        ("IsAn(?x, ?y) -> R(?x, ?y)", "did you mean 'IsA'"),
        ("IsA(?x, ?y) ->", "unexpected end"),
    ],
)
def test_a_bad_rule_is_named_by_line(rule, message):
    with pytest.raises(ValueError, match=f"line 2.*{message}"):
        KnowledgeBase(SPACE, BIRDS, rules=Rules.parse("\n" + rule))


def triples_of(ends):
    return st.builds(Fact, st.sampled_from(ends), st.sampled_from("RS"), st.sampled_from(ends))


@given(
    st.lists(triples_of("abc"), max_size=5),
    st.lists(triples_of(["?x", "?y", "a"]), max_size=2),
    triples_of(["?x", "?y", "b"]),
)
def test_forward_chaining_agrees_with_grounding_every_rule(facts, conditions, conclusion):
    patterns = [*conditions, Fact("?y", "S", "?x"), conclusion]
    *body, head = (f"{relation}({a}, {b})" for a, relation, b in patterns)
    expected = set(facts)
    for _, x, y in product(range(18), "abc", "abc"):
        *needed, result = (tuple({"?x": x, "?y": y}.get(p, p) for p in row) for row in patterns)
        expected |= {result} if set(needed) <= expected else set()
    closure = Rules.parse(f"{' & '.join(body)} -> {head}").closure(facts, lambda _: False)
    assert set(closure.reasons) == expected


def test_bad_questions():
    with pytest.raises(UnknownWordError, match="did you mean 'penguin'"):
        BASE.ask("emperor pengiun", "IsA")
    for call, message in [
        (lambda: BASE.ask("bird", "Has"), "did you mean 'HasA'"),
        (lambda: BASE.ask("bird", "HasA", "wing"), "one end"),
        (lambda: BASE.ask("bird", "HasA", method="magic"), "method must be"),
        (lambda: BASE.rank("bird", "HasA", "wing"), "is known"),
        (lambda: BASE.chain("bird", "Bird"), "two concepts"),
        (lambda: BASE.chain("bird", "wing", "Hsa"), "unknown relation"),
        (lambda: BASE.without([("wing", "HasA", "bird")]), "does not have"),
        (lambda: BASE.with_concepts(["zorb"]), "unknown word"),
        (lambda: KnowledgeBase(SPACE, [("zorb", "IsA", "dog")]), "no true fact.*no vector"),
        (lambda: KnowledgeBase(BIRDS, SPACE), "expected a Space"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
