"""scikit-learn's multilayer perceptrons, alone or after scalers in a Pipeline."""

from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from wavelut.model.errors import WavelutError

from .perceptron import Perceptron


def from_sklearn(model: Any) -> Perceptron:
    *scalers, mlp = _steps(model) or [None]
    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise WavelutError(
            f"cannot import {type(mlp).__name__}: give an ONNX file, an MLPClassifier, "
            "an MLPRegressor, or a Pipeline that ends in one"
        )
    try:
        check_is_fitted(mlp)
    except NotFittedError:
        raise WavelutError(f"the {type(mlp).__name__} is not fitted") from None
    perceptron = Perceptron.identity(mlp.n_features_in_)
    for scaler in scalers:
        perceptron = _scaled(perceptron, scaler)
    for index, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        if index:
            perceptron = perceptron.activated(mlp.activation.replace("logistic", "sigmoid"))
        perceptron = perceptron.dense(weights).scaled(offset=bias)
    names = getattr([*scalers, mlp][0], "feature_names_in_", ())
    perceptron = replace(perceptron, names=tuple(map(str, names)))
    if isinstance(mlp, MLPRegressor):
        if mlp.out_activation_ != "identity":
            raise WavelutError(f"cannot import the output activation {mlp.out_activation_}")
        return perceptron
    if mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1:
        raise WavelutError("cannot import a classifier with several labels per row")
    return replace(perceptron.logits(), labels=tuple(map(str, mlp.classes_)))


def _steps(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps for inner in _steps(step)]
    return [] if model is None or model == "passthrough" else [model]


def _scaled(perceptron: Perceptron, scaler: Any) -> Perceptron:
    match scaler:
        case StandardScaler():
            centre = scaler.mean_ if scaler.with_mean else None
        case RobustScaler():
            centre = scaler.center_
        case MaxAbsScaler() if not getattr(scaler, "clip", False):
            centre = None
        case MinMaxScaler(clip=False):
            return perceptron.scaled(scaler.scale_, scaler.min_)
        case _:
            raise WavelutError(
                f"cannot import the step {type(scaler).__name__}: only StandardScaler, "
                "RobustScaler, MaxAbsScaler and MinMaxScaler, without clipping, are folded in"
            )
    centred = perceptron if centre is None else perceptron.scaled(offset=-centre)
    return centred if scaler.scale_ is None else centred.scaled(1 / scaler.scale_)
