from .baselines import Bigram as Bigram
from .baselines import Memoriser as Memoriser
from .metrics import comprehension as comprehension
from .metrics import generalisation as generalisation
from .readers import PrefixModel as PrefixModel
from .readers import SentenceModel as SentenceModel
from .results import Results as Results
from .runner import run as run
