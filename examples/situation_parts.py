"""A situation vector, decomposed into the world's basic events."""

from concepts import Space
from microworld import preset

situations = preset("bob-and-jilly").world.situation_space(seed=0)
events = Space(situations.events, situations.vectors)
# A conjunction is no sum of events, so the answer is approximate, and says so.
parts = events.decompose(situations.vector("soccer & wins(bob)"), max_terms=2)
print(parts)
