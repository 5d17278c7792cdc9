from .grammar.grammar import Grammar as Grammar
from .presets import Preset as Preset
from .presets import minilanguage as minilanguage
from .presets import preset as preset
from .situations import SituationSpace as SituationSpace
from .splits import Split as Split
from .splits import hold_out as hold_out
from .world import World as World
