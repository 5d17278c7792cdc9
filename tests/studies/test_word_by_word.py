import math

import numpy as np
import pytest

from cogmodels import ESN, parse_formula
from evaluations import NGram, belief_trace, surprisal, word_by_word
from evaluations.studies.comprehension.material import Situations
from microworld import Grammar, SituationSpace

GRAMMAR = Grammar.parse("S -> 'dogs' 'bark' [0.25] | 'dog' 'barks' 'twice' [0.75]")
SPACE = SituationSpace(("a", "b"), [[1, 1, 0], [1, 0, 1]])


class Uniform:
    words = ("</s>", *GRAMMAR.words)

    def predict(self, sentences):
        return np.full((len(sentences), len(self.words)), 1 / len(self.words))


@pytest.mark.parametrize("batch_size", [2, 3, 4096])
@pytest.mark.parametrize(
    "create_model",
    [
        lambda: GRAMMAR,
        lambda: NGram().fit(GRAMMAR.sentences()),
        lambda: ESN(units=5, solver="ridge").fit(GRAMMAR.sentences()),
        Uniform,
    ],
)
def test_an_unknown_word_is_reported_with_its_sentence(create_model, batch_size, monkeypatch):
    monkeypatch.setattr(word_by_word, "_PREFIXES_AT_ONCE", batch_size)
    with pytest.raises(
        ValueError, match=r"^sentences\[2\] \('dog yaps twice'\): unknown word 'yaps'"
    ):
        surprisal(create_model(), ["dogs bark", "dog barks twice", "dog yaps twice"])


def test_ungrammatical_sentences_do_not_abort_a_batch():
    table = surprisal(GRAMMAR, ["dogs barks twice", "dog barks", "dogs bark"])
    first, second = math.log(4), math.log(4 / 3)
    expected = [first, math.inf, math.nan, math.nan, second, 0, math.inf, first, 0, 0]
    np.testing.assert_allclose(table["surprisal"], expected, atol=1e-12)
    np.testing.assert_allclose(table["entropy"][:4], [first / 4 + second * 0.75, 0, np.nan, np.nan])


def test_belief_trace_errors_name_the_word_or_the_model():
    model = ESN(units=5, solver="ridge")
    with pytest.raises(ValueError, match="^word 2 of 'x z y': unknown word 'z'"):
        belief_trace(model.fit(["x y", "y"], SPACE.vectors), SPACE, "x z y")
    with pytest.raises(ValueError, match="learned next words"):  # It also has 3 outputs.
        belief_trace(model.fit(["x y"]), SPACE, "x y")


def test_an_empty_situation_does_not_abort_a_belief_trace():
    model = Situations(SPACE, {("x",): -np.ones(3), ("x", "y"): SPACE.vector("a")})
    trace = belief_trace(model, SPACE, "x y", parse_formula("b"))
    np.testing.assert_array_equal(trace.belief["b"], [np.nan, 0.5])
