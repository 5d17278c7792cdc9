"""The command that lists related words."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evaluations.commands.shared import Count, listed


def related(
    word: str,
    relation: Annotated[
        str, typer.Argument(help="synonyms, antonyms, hypernyms, hyponyms, holonyms or meronyms.")
    ] = "synonyms",
    k: Count = 10,
    thesaurus: Annotated[
        str, typer.Option(metavar="SOURCE", help="A table of words, or triples.")
    ] = "wordnet",
    method: Annotated[
        str | None,
        typer.Option(help="diffusion (the default where it applies), raw, pilsa or mrlsa."),
    ] = None,
    rank: Annotated[int | None, typer.Option(metavar="N", help="For pilsa and mrlsa.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A saved model, in place of fitting one.")
    ] = None,
) -> None:
    """List a word's synonyms, antonyms or hypernyms, by degree."""
    from cogmodels import checks
    from cogmodels.saving import load_as
    from concepts.relations.degrees import Relational

    checks.whole("k", k)
    if rank is not None and method not in ("pilsa", "mrlsa"):
        raise ValueError("--rank needs --method pilsa or mrlsa")
    if not model:
        found = _fitted_now(word, relation, k, thesaurus, method, rank)
    elif method or thesaurus != "wordnet":
        raise ValueError("--model is fitted already, so it takes no --method or --thesaurus")
    else:
        found = load_as(model, Relational, "a model of relations").most(word, relation, k)
    typer.echo(listed(found) or "none found")


def _fitted_now(
    word: str, relation: str, k: int, thesaurus: str, method: str | None, rank: int | None
) -> list[tuple[str, float]]:
    from cogmodels import checks
    from concepts import MRLSA, PILSA, Diffusion, Thesaurus
    from concepts.relations.thesaurus import INVERSES, relation_name, spelt

    polar = relation_name(relation) in ("synonym", "antonym")
    # WordNet's derivations help to find opposites, but would blur its hierarchy.
    plain = thesaurus == "wordnet" and not polar
    source = Thesaurus.from_wordnet(neighbours="none") if plain else Thesaurus.read(thesaurus)
    relation = spelt(relation, source.relations)
    ranked: dict[str, Any] = {} if rank is None else {"rank": rank}
    models: dict[str, Any] = {
        "diffusion": Diffusion(),
        "raw": MRLSA(relations=relation, rank=None),
        "pilsa": PILSA(**ranked),
        "mrlsa": MRLSA(relations=relation, **ranked),
    }
    checks.choice("method", method or "raw", models)
    if not method and not polar and (inverse := INVERSES.get(relation)) in source.relations:
        # Asked from the other end, a class loses nothing by having many members.
        turned = MRLSA(rank=None, pivot=inverse, relations="synonym").fit(source)
        return turned.most(word, "synonym", k, symmetric=False)
    models["raw"].fit(source).degree(word, word)  # an unknown word should not wait for a fit
    method = method or ("diffusion" if polar and "antonym" in source.relations else "raw")
    return models[method].fit(source).most(word, relation, k)
