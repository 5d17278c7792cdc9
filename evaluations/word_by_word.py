"""What a model makes of a sentence after each of its words."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from cogmodels import Formula, checks, frames
from cogmodels.arrays import bands
from cogmodels.corpus import END, Corpus, Sentence, SentenceError, tokenise, words_of
from cogmodels.display import as_html
from cogmodels.plotting import COLOURS, axes
from evaluations.metrics import comprehension
from evaluations.protocol import Trained, next_word_predictions, predictions
from evaluations.scoring import gains
from microworld import Grammar, SituationSpace
from microworld.situations import beliefs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PREFIXES_AT_ONCE = 4096


def surprisal(model: Any, sentences: Iterable[Sentence]) -> pd.DataFrame:
    """Compute the surprisal of each word and of each sentence's end.

    Args:
        model: A trained next-word model, or a `Grammar`.
        sentences: Strings, lists of words, or a DataFrame with one column of those.

    Returns:
        A table with the columns `sentence` (its index), `position`, `word`, `surprisal`, and the
        `entropy` of the prediction before the word, in nats. A word of probability 0 has infinite
        surprisal. A `Grammar` predicts nothing after such a word, so the remaining rows of that
        sentence are NaN.

    Raises:
        ValueError: If a word is not in the model's vocabulary. The message names the sentence.
    """
    if not getattr(model, "predicts_words", True):
        raise ValueError("this network learned vectors, not next words; use belief_trace")
    split = tokenise(sentences)
    items = [
        (index, position, word)
        for index, words in enumerate(split)
        for position, word in enumerate((*words, END), 1)
    ]
    if isinstance(model, Grammar):
        Corpus.encode(split, (END, *model.words))  # Raises for an unknown word.
        rows = [row for words in split for row in _score_with_grammar(model, words)]
        scores = np.array(rows).reshape(-1, 2)
    else:
        scores = np.empty((len(items), 2))
        for chunk in bands(len(items), _PREFIXES_AT_ONCE):
            scores[chunk] = _score_with_model(model, split, items[chunk])
    table = pd.DataFrame(items, columns=["sentence", "position", "word"])
    with np.errstate(divide="ignore"):
        return table.assign(surprisal=0 - np.log(scores[:, 0]), entropy=scores[:, 1])


def _score_with_grammar(grammar: Grammar, words: tuple[str, ...]) -> np.ndarray:
    """Return the probability and the entropy at each word and at the end of one sentence."""
    scores = np.full((len(words) + 1, 2), np.nan)
    for index, word in enumerate((*words, END)):
        probabilities = grammar.next_words(words[:index])
        scores[index] = probabilities.get(word, 0), special.entr([*probabilities.values()]).sum()
        if word not in probabilities:
            break
    return scores


def _score_with_model(
    model: Any, sentences: list[tuple[str, ...]], items: list[tuple[int, int, str]]
) -> np.ndarray:
    """Return the probability and the entropy for each `(sentence index, position, word)`."""
    prefixes: Any = [sentences[index][: position - 1] for index, position, _ in items]
    try:
        words, rows = next_word_predictions(model, prefixes)
    except SentenceError as error:
        prefix_index, _, cause = error.args
        index = items[prefix_index][0]
        raise SentenceError(index, sentences[index], cause) from None
    word_to_column = {word: column for column, word in enumerate(words)}
    for index, _, word in items:
        if word not in word_to_column:
            raise SentenceError(index, sentences[index], checks.unknown("word", word, words))
    probabilities = rows[np.arange(len(items)), [word_to_column[word] for _, _, word in items]]
    return np.c_[probabilities, special.entr(rows).sum(axis=1)]


class BeliefTrace(NamedTuple):
    belief: pd.DataFrame
    """A row for each `position` and `word`, and a column for each event."""
    comprehension: pd.DataFrame
    """The same, as gains over the events' priors."""
    information: pd.DataFrame
    """`surprisal`: -ln of the belief in each situation, given the last (at first, all ones).
    `entropy`: that of the situation, scaled to sum to 1.
    """

    def _repr_html_(self) -> str:
        return as_html("belief", self.belief, "information", self.information)

    def plot(
        self, ax: "Axes | None" = None, *, of: Literal["comprehension", "belief"] = "comprehension"
    ) -> "Axes":
        checks.choice("of", of, ["comprehension", "belief"])
        table, ax = getattr(self, of), axes(ax, (7.5, 4))
        positions, words = zip(*table.index, strict=True)
        lines = []
        for number, event in enumerate(table):
            style = ["o-", "s--", "^:"][number // len(COLOURS) % 3]
            lines += ax.plot(positions, table[event], style, color=COLOURS[number % len(COLOURS)])
        legend = ax.legend(
            lines, table.columns, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        ax.axhline(0, color="0.3", linewidth=0.8)
        ax.set_xticks(positions, words, parse_math=False)
        ax.set_ylabel(of)
        return ax


def belief_trace(
    model: Trained,
    space: SituationSpace,
    sentence: Sentence,
    events: Iterable[str | Formula] | None = None,
) -> BeliefTrace:
    """Compute a sentence model's beliefs after each word.

    Args:
        model: A model that was trained to map sentences to situation vectors.
        space: The situation space of those vectors.
        sentence: A string or a list of words.
        events: The formulas whose beliefs are traced. The default is every basic event.

    Returns:
        Tables with a row per word. Belief is undefined, and NaN, after a word at which no output
        is positive.
    """
    if getattr(model, "predicts_words", False):
        raise ValueError("this network learned next words, not situation vectors; use surprisal")
    if not (words := words_of(sentence)):
        raise ValueError("sentence is empty; give at least one word")
    prefixes: Any = [words[: n + 1] for n in range(len(words))]
    try:
        outputs = predictions(model, prefixes, space.dimensions).clip(0, 1)
    except SentenceError as error:
        prefix_index, _, cause = error.args
        raise ValueError(f"word {prefix_index + 1} of {' '.join(words)!r:.80}: {cause}") from None
    events = space.events if events is None else frames.unwrap_column("events", events)
    index = pd.MultiIndex.from_tuples(enumerate(words, 1), names=["position", "word"])
    believed, gained = {}, {}
    for event in [events] if isinstance(events, str | Formula) else events:
        believed[str(event)] = belief = beliefs(space.vector(event), outputs)
        gained[str(event)] = gains(comprehension, belief, np.full(len(words), space.prior(event)))
    before = np.vstack([np.ones(space.dimensions), outputs[:-1]])
    with np.errstate(divide="ignore", invalid="ignore"):
        information = {
            "surprisal": -np.log(beliefs(outputs, before)),
            "entropy": special.entr(outputs / outputs.sum(axis=1, keepdims=True)).sum(axis=1),
        }
    return BeliefTrace(*(pd.DataFrame(part, index) for part in (believed, gained, information)))
