"""One job for each feature, as a script and as a command. Imports are lazy, so they are timed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cogmodels
import concepts
import evaluations
import microworld


class Job(NamedTuple):
    grows: str
    small: int
    usual: int
    script: Callable[[int], Any]
    command: str = ""
    """`{size}` is filled in, and `{out}` with a new path."""
    inputs: str = ""
    """The function of `inputs.py` that writes its files."""


def _sentences(count: int) -> list[str]:
    return microworld.minilanguage(42).starting_at("WithinGroup").sample(count)


def _in_syntax(model: str) -> Job:
    settings = {"models": model, "words": 42, "seeds": 1}
    return Job(
        "sentences", 500, 5000,
        lambda size: evaluations.run("syntax", sentences=size, **settings).table,
        f"run syntax --set models={model} --set words=42 --set sentences={{size}} --seeds 1 "
        "--out {out}",
    )  # fmt: skip


def _analysis(count: int) -> None:
    net = cogmodels.ESN(units=100, solver="ridge").fit(sentences := _sentences(count))
    net.save("net")
    evaluations.surprisal(cogmodels.load("net"), sentences)
    net.lesioned(0.1).activations(sentences).components()


def _grammar(_: int) -> None:
    grammar = microworld.Grammar.read("grammar.txt")
    for sentence in grammar.sample(20, max_words=8):
        grammar.next_words(sentence)


def _free_world(states: int) -> Any:
    return microworld.World({f"e{n}": 0.3 for n in range(states.bit_length() - 1)})


def _linked_world(events: int) -> Any:
    rules = [f"~(e{n} & e{n + 1})" for n in range(events - 1)]
    return microworld.World({f"e{n}": 0.3 for n in range(events)}, rules)


def _space() -> Any:
    return concepts.load_vectors("vectors.bin")


def _sets(_: int) -> None:
    space = _space()
    first, second = space.blend([space.words[:10], space.words[5:15]])
    concepts.members(space, concepts.intersection(space, first, second))


def _on_words(script: Callable[[int], Any], command: str = "") -> Job:
    return Job(
        "words", 10_000, 300_000, script, command and f"{command} --vectors vectors.bin", "vectors"
    )


def _on_facts(script: Callable[[Any], Any], command: str) -> Job:
    return Job(
        "facts", 1000, 100_000,
        lambda _: script(concepts.KnowledgeBase(_space(), "triples.csv")),
        f"{command} --triples triples.csv --vectors vectors.bin", "triples",
    )  # fmt: skip


def _related(method: str, model: str, **settings: Any) -> Job:
    return Job(
        "entries", 1000, 50_000,
        lambda _: getattr(concepts, model)(**settings).fit("thesaurus.csv").most("w7", "antonym"),
        f"related w7 antonyms --thesaurus thesaurus.csv --method {method}", "thesaurus",
    )  # fmt: skip


def _fits(_: int) -> None:
    data = evaluations.read_choices("choices.csv", ["d1", "d2", "d3", "d4"])
    fits = [
        evaluations.fit_choices(name, data)
        for name in ("context", "multiplicative", "prototype", "sparse")
    ]
    evaluations.compare_models(fits)
    for fit in fits:
        fit.intervals()


_TERMS = [f"w{n * 401}" for n in range(20)]
JOBS = {
    **{model: _in_syntax(model) for model in ("srn", "esn", "prototype", "exemplar")},
    "comprehension": Job(
        "dimensions",
        15,
        150,
        lambda size: (
            evaluations.run("comprehension", models="esn", dimensions=size, seeds=1, jobs=1).table
        ),
        "run comprehension --set models=esn --set dimensions={size} --seeds 1 --jobs 1 --out {out}",
    ),
    "analysis": Job("sentences", 100, 5000, _analysis),
    "grammar": Job("rules", 50, 500, _grammar, inputs="grammar"),
    "sampling": Job("sentences", 1000, 100_000, _sentences),
    "world": Job("states", 64, 16_384, _free_world),
    "sampled-world": Job("events", 35, 50, _linked_world),
    "situations": Job(
        "observations",
        1000,
        25_000,
        lambda size: _free_world(4096).situation_space(observations=size),
    ),
    "nearest": _on_words(lambda _: _space().nearest("w7"), "nearest w7"),
    "analogy": _on_words(lambda _: _space().analogy("w1", "w2", "w3"), "analogy w1 w2 w3"),
    "decompose": _on_words(
        lambda _: _space().decompose(dict.fromkeys(_TERMS, 1)), f"decompose {' '.join(_TERMS)}"
    ),
    "sets": _on_words(_sets),
    "codes": Job(
        "words",
        2000,
        20_000,
        lambda _: concepts.SparseCoder(words=None).fit(_space()).codes,
        inputs="vectors",
    ),
    "ask": _on_facts(lambda base: base.ask("w7", "IsA"), "ask w7 IsA"),
    "chain": _on_facts(lambda base: base.chain("w7", "w2"), "chain w7 w2"),
    "prove": Job(
        "premises",
        10,
        1000,
        lambda size: concepts.prove(Path("premises.txt").read_text().splitlines(), f"p{size}"),
        "prove --file premises.txt p{size}",
        "premises",
    ),
    "diffusion": _related("diffusion", "Diffusion"),
    "pilsa": _related("pilsa", "PILSA"),
    "mrlsa": _related("mrlsa", "MRLSA", relations="antonym"),
    "lsa": Job(
        "paragraphs", 1000, 20_000, lambda _: concepts.LSA().fit("corpus.txt"), inputs="corpus"
    ),
    "map": Job(
        "paragraphs",
        1000,
        20_000,
        lambda _: concepts.SemanticMap().fit("corpus.txt"),
        "map train corpus.txt --out {out}",
        "corpus",
    ),
    "fingerprint": Job(
        "paragraphs",
        1000,
        20_000,
        lambda _: cogmodels.load("words.map").nearest(Path("corpus.txt")),
        "map query words.map --file corpus.txt",
        "trained_map",
    ),
    "fit": Job(
        "participants",
        1,
        30,
        _fits,
        "fit choices.csv --features d1,d2,d3,d4 --out {out}",
        "choices",
    ),
    # Both keep one folder, so that the warm run resumes.
    "sweep": Job(
        "cells",
        10,
        1000,
        lambda size: evaluations.run("cells.py:trivial", seeds=size, out="kept"),
        "run cells.py:trivial --seeds {size}",
        "function",
    ),
}
