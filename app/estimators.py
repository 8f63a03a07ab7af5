"""scikit-learn estimators whose predictions are those of the hardware."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from warnings import warn

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from wavelut.model.arrays import Floats
from wavelut.model.core import Core
from wavelut.model.dataset import Dataset
from wavelut.model.emit.formula import formula
from wavelut.model.errors import InvalidInput, WavelutError
from wavelut.model.program import Program
from wavelut.model.read.categories import MAX_LABELS, in_effect_order
from wavelut.model.read.frames import labels_of, with_codes
from wavelut.model.read.wild import without_wild_rows
from wavelut.model.train.checks import MIN_ROWS

from . import boundary, bounded, runs
from .options import DEFAULT_METHOD, Options
from .options.bounding import SPLINES
from .pipeline import cores, exports, methods
from .records import Json

if TYPE_CHECKING:
    from wavelut.hw import components
    from wavelut.hw.pacing import PacedNetwork


# The generated constructor only stores its arguments, as scikit-learn requires.
@dataclass(kw_only=True, eq=False, repr=False)
class _WaveletEstimator(BaseEstimator):
    method: str = DEFAULT_METHOD
    method_options: Mapping[str, Any] | None = None
    max_luts: int | None = None
    fixed_point: bool = True
    keep_wild: bool = False
    options: Options | None = None
    random_state: Any = 0

    def _validated(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, **checks: Any
    ) -> tuple[Floats, Any, Floats | None]:
        """The rows whose weight is not zero, and their weights unless all are the same."""
        self.categories_ = labels_of(X)
        X = with_codes(X, self.categories_)
        x, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=MIN_ROWS, **checks)
        if sample_weight is None:
            return x, y, None
        weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64)
        if weights.shape != (len(x),) or weights.min() < 0 or not weights.any():
            raise InvalidInput(
                f"sample_weight needs {len(x)} weights, none of them negative and not all zero"
            )
        kept = weights > 0
        return x[kept], y[kept], weights[kept] if np.ptp(weights[kept]) else None

    def _train(self, data: Dataset, class_weights: Floats | None = None) -> None:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        try:
            self.options_ = self.options or Options()
            if self.max_luts is not None:
                self.options_ = replace(self.options_, max_luts=self.max_luts)
            if self.options_.core != "tables":
                raise WavelutError("an estimator's core is of the kind `tables`")
            settings = methods.settings(self.method, **(self.method_options or {}))
            settings = cores.suited(settings, self.options_)
            self._recipe: Json = {"method": self.method, "seed": int(seed), "settings": settings}
            # A bound on the error holds for every row.
            if not self.keep_wild and self.options_.max_error is None:
                data = without_wild_rows(data, warn)
            if data.weights is not None:
                data = replace(data, weights=data.weights / data.weights.mean())
            self.data_ = boundary.restricted(in_effect_order(data), self.options_)
            boundary.checked_words(self.options_, self.data_)
            self.categories_ = self.data_.categories
            is_open = self.method == DEFAULT_METHOD and not self.method_options
            if splines := bounded.train(self.data_, self.options_) if is_open else None:
                self._recipe |= {"method": SPLINES, "settings": {}}
            self.training_ = splines or methods.train(
                self.data_, self.method, seed=int(seed), class_weights=class_weights, **settings
            )
            self.core_ = None
            if self.fixed_point:
                self.core_ = cores.quantize(self.training_, self.data_, self.options_)
        except WavelutError as error:
            raise InvalidInput(str(error)) from None
        self.network_ = (self.core_.point if self.core_ else self.training_.best).network

    def _dataset(self, x: Floats, y: Any, given: Any, classes: tuple[str, ...] = ()) -> Dataset:
        """`given` is `y` as the user passed it, which may have names."""
        y = np.asarray(y, np.float64).reshape(len(x), -1)
        inputs = getattr(self, "feature_names_in_", [f"x{at}" for at in range(x.shape[1])])
        targets = list(getattr(given, "columns", [getattr(given, "name", None)]))
        if len(targets) != y.shape[1] or not all(isinstance(n, str) and n for n in targets):
            targets = [f"y{at}" for at in range(y.shape[1])] if y.shape[1] > 1 else ["y"]
        return Dataset(tuple(inputs), tuple(targets), x, y, classes, categories=self.categories_)

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self, "network_")
        x = validate_data(self, with_codes(X, self.categories_), dtype=np.float64, reset=False)
        if self.options_.like:
            names = [*getattr(self, "feature_names_in_", (f"x{k}" for k in range(x.shape[1])))]
            x = x[:, [names.index(name) for name in self.network_.inputs]]
        if self.core_:
            return self.core_.program.predict(x, self.network_.inputs)
        return self.network_.predict(x)

    def _core(self) -> Core:
        check_is_fitted(self, "network_")
        if not self.core_:
            raise InvalidInput("there is no core: fit with fixed_point=True")
        return self.core_

    def program(self) -> Program:
        """The integer operations that the hardware carries out."""
        return cores.finished(self._core(), self.options_)

    def component(self) -> "components.Network | PacedNetwork":
        """The core as an Amaranth component, for a design of your own."""
        return cores.component(self._core(), self.options_)

    def c_source(self) -> str:
        """The core as one C file, bit for bit."""
        return exports.c_source(self._core(), self.options_)

    def c_header(self) -> str:
        """The header of `c_source`, for C and C++."""
        return exports.c_header(self._core(), self.options_)

    def formula(self) -> str:
        """The float network as Python text."""
        check_is_fitted(self, "network_")
        return formula(self.network_, self.categories_)

    def save(self, folder: str | PathLike[str]) -> Json:
        """Write a run folder with the HDL, for the command line. Returns its report."""
        return self._run(folder, build=False)

    def build(self, folder: str | PathLike[str]) -> Json:
        """`save`, then verify and build as `wavelut run` does. A mismatch raises CheckFailed."""
        return self._run(folder, build=True)

    def _run(self, folder: str | PathLike[str], *, build: bool) -> Json:
        self._core()
        return runs.from_training(
            Path(folder), self.data_, self.training_, self.options_, build=build, **self._recipe
        )


class WaveletRegressor(RegressorMixin, _WaveletEstimator):
    """A wavelet network for one or several targets, trained and then turned into integers.

    `method` and `method_options` are those of `wavelut.train`. `options` shape the core, and
    `max_luts` overrides theirs. Without `fixed_point` there is no core, only the most accurate
    float network. A data frame's columns of text are categories. Rows with a wild cell are left out
    with a warning, unless `keep_wild`.

    A fitted one has the float `network_`, the `core_`, and the `training_` that it was picked from.
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from `X` (rows, inputs) and `y` (rows,) or (rows, targets), weighted by row."""
        x, values, weights = self._validated(X, y, sample_weight, multi_output=True, y_numeric=True)
        self._is_flat = values.ndim == 1
        self._train(replace(self._dataset(x, values, y), weights=weights))
        return self

    def predict(self, X: Any) -> Floats:
        """The targets, shaped as in `fit`."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_flat else outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class WaveletClassifier(ClassifierMixin, _WaveletEstimator):
    """As WaveletRegressor, for classes. `class_weight` is `balanced`, or a weight by label."""

    class_weight: str | Mapping[Any, float] | None = None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from `X` (rows, inputs) and the labels `y` (rows,), with a weight by row."""
        x, labels, row_weights = self._validated(X, y, sample_weight)
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        if not 1 < len(self.classes_) <= MAX_LABELS:
            raise InvalidInput(f"y has {len(self.classes_)} class(es), and needs 2 to {MAX_LABELS}")
        weights = None
        if self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
            if self.class_weight == "balanced" and row_weights is not None:
                weights = row_weights.sum() / len(weights) / np.bincount(indices, row_weights)
        data = self._dataset(x, indices, y, tuple(map(str, self.classes_)))
        self._train(replace(data, weights=row_weights), weights)
        return self

    def predict(self, X: Any) -> Any:
        """The labels (rows,). The first of `classes_` wins a tie, as in the hardware."""
        scores = self._outputs(X)
        if self.core_ and self.core_.decision:
            scores = self.core_.decision.votes(scores, self.network_.classes)
        return self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The softmax (rows, classes) of the core's own fixed-point scores, which may be coarse."""
        return softmax(self._outputs(X), axis=1)
