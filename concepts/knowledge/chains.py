"""A chain of reasoning from one concept to another."""

from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Literal, NamedTuple

from cogmodels import plotting
from concepts.knowledge.rules import Inference
from concepts.knowledge.store import Fact

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = {
    "fact": ("solid", plotting.COLOURS[0]),
    "analogy": ("dashed", plotting.COLOURS[2]),
    "association": ("dotted", plotting.COLOURS[1]),
}


class Hop(NamedTuple):
    head: str
    relation: str | None
    """For an analogy, that of the fact that it follows. An association has none."""
    tail: str
    kind: Literal["fact", "analogy", "association"]
    support: tuple[Fact, ...]
    """The facts that join the pair; an analogy's model; or, for an association, any in reverse."""
    cosine: float

    @property
    def label(self) -> str:
        if self.kind == "fact":
            return f"fact: {self.relation}"
        if self.kind == "analogy":
            return f"analogy: {self.relation}, like {self.support[0]}"
        reverse = f"; in reverse, {self.support[0]}" if self.support else ""
        return f"association: cosine {self.cosine:.2f}{reverse}"


@dataclass(frozen=True, repr=False)
class Chain:
    """The hops from one concept to another, and what follows from them."""

    hops: tuple[Hop, ...]
    conclusion: Fact | None
    """What the rules derive about its two ends, if it is a deduction."""
    inferences: tuple[Inference, ...]
    denied: tuple[Fact, ...]
    """What the rules would derive along it, but the knowledge base denies."""
    terms: tuple[str, ...]
    """All that the decomposition named. The chain uses no others."""

    @property
    def concepts(self) -> tuple[str, ...]:
        return (self.hops[0].head, *(hop.tail for hop in self.hops))

    @property
    def connected(self) -> bool:
        """Whether every hop is a known fact."""
        return all(hop.kind == "fact" for hop in self.hops)

    @property
    def validity(self) -> Literal["deduction", "contradicted", "connected", "conjecture"]:
        if self.conclusion:
            return "deduction"
        return "contradicted" if self.denied else "connected" if self.connected else "conjecture"

    @property
    def verdict(self) -> str:
        reasons = {
            "deduction": str(self.conclusion),
            "contradicted": f"{'; '.join(map(str, self.denied))} is denied",
            "connected": "every hop is a fact, but no rule draws the conclusion",
            "conjecture": "not every hop is a known fact",
        }
        return f"{self.validity}: {reasons[self.validity]}"

    def __repr__(self) -> str:
        lines = [self.hops[0].head, *(f"  -> {hop.tail}  ({hop.label})" for hop in self.hops)]
        return "\n".join([*lines, self.verdict, *(f"  {step}" for step in self.inferences)])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The concepts from top to bottom, with a solid arrow for a fact and a broken one for a
        guess.
        """
        count = len(self.hops)
        ax = plotting.axes(ax, (6.4, 1.1 + 0.85 * count))
        box = {"boxstyle": "round,pad=0.35", "facecolor": "0.96", "edgecolor": "0.4"}
        nodes = [
            ax.text(0.2, -n, fill(name, 24), ha="center", va="center", bbox=box, parse_math=False)
            for n, name in enumerate(self.concepts)
        ]
        for n, hop in enumerate(self.hops):
            line, colour = _STYLES[hop.kind]
            arrow = {"arrowstyle": "-|>", "linestyle": line, "color": colour, "linewidth": 1.6}
            arrow |= {"patchA": nodes[n].get_bbox_patch(), "patchB": nodes[n + 1].get_bbox_patch()}
            ax.annotate("", (0.2, -n - 1), (0.2, -n), arrowprops=arrow, zorder=4)
            ax.text(
                0.24, -n - 0.5, fill(hop.label, 60), va="center", color=colour, parse_math=False
            )
        ax.set(xlim=(0, 1), ylim=(-count - 0.35, 0.35))
        ax.set_title(fill(self.verdict, 70), loc="left", fontsize="medium", parse_math=False)
        ax.set_axis_off()
        return ax
