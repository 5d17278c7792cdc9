"""The studies, by name. Each is imported when it is asked for, since all of them take seconds."""

from pkgutil import resolve_name
from typing import Any

STUDIES = {
    "syntax": "syntax.study:Syntax",
    "comprehension": "comprehension.study:Comprehension",
    "recovery": "recovery.study:Recovery",
    "questions": "reasoning.questions:Questions",
    "chains": "reasoning.chains:Chains",
    "antonyms": "relations.antonyms:Antonyms",
    "is-a": "relations.is_a:IsA",
    "semantic-map": "semantic_map:SemanticMaps",
    "sparse-codes": "sparse_codes.study:SparseCodes",
    "five-four": "categories.five_four:FiveFour",
    "typicality": "categories.typicality:Typicality",
}
MAIN_JOB = ("syntax", "comprehension")


def study_named(name: str) -> Any:
    return resolve_name(f"{__name__}.{STUDIES[name]}")
