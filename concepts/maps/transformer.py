"""Semantic maps in scikit-learn's pipelines."""

from typing import Any, Self

import numpy as np
from scipy import sparse

from concepts.maps.trained import BOOST, TrainedMap
from concepts.maps.training import SemanticMap

try:
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise ImportError("this needs scikit-learn; run: pip install 'cogmodels[sklearn]'") from error


class MapTransformer(TransformerMixin, BaseEstimator):
    """Texts as fingerprints. `model` is a trained map, or a `SemanticMap` to fit to the texts."""

    def __init__(
        self,
        model: SemanticMap | TrainedMap | None = None,
        boost: float = BOOST,
        empty: str = "error",
        seed: int = 0,
    ) -> None:
        self.model, self.boost, self.empty, self.seed = model, boost, empty, seed

    def fit(self, texts: Any, y: Any = None) -> Self:
        model = SemanticMap() if self.model is None else self.model
        self.map_ = (
            model if isinstance(model, TrainedMap) else model.fit(_several(texts), seed=self.seed)
        )
        return self

    def transform(self, texts: Any) -> sparse.csr_array:
        check_is_fitted(self)
        return self.map_.transform(_several(texts), boost=self.boost, empty=self.empty)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"cell{cell}" for cell in range(len(self.map_.lattice))], object)


def _several(texts: Any) -> Any:
    if isinstance(texts, str):
        raise ValueError("expected a list of texts, not one string")
    return texts
