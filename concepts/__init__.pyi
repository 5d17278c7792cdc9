from .exemplar import Exemplar as Exemplar
from .exemplar import TrainedExemplar as TrainedExemplar
from .prototype import Prototype as Prototype
from .prototype import TrainedPrototype as TrainedPrototype
