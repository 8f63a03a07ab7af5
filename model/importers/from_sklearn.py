"""scikit-learn's multilayer perceptrons, alone or after scalers, and its other models."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from wavelut.model.arrays import Floats
from wavelut.model.errors import WavelutError

from .activations import named
from .matching import BlackBox
from .perceptron import NotExact, Perceptron


def from_sklearn(model: Any) -> Perceptron:
    *scalers, mlp = _steps(model) or [None]
    if not hasattr(mlp, "predict"):
        raise WavelutError(
            f"cannot import {type(mlp).__name__}: give an ONNX file, or a model of scikit-learn "
            "that predicts"
        )
    try:
        check_is_fitted(mlp)
    except NotFittedError:
        raise WavelutError(f"the {type(mlp).__name__} is not fitted") from None
    if not isinstance(mlp, MLPClassifier | MLPRegressor):
        raise NotExact(f"it is a {type(mlp).__name__}")
    perceptron = Perceptron.identity(mlp.n_features_in_)
    for scaler in scalers:
        perceptron = _scaled(perceptron, scaler)
    for index, (weights, bias) in enumerate(zip(mlp.coefs_, mlp.intercepts_, strict=True)):
        if index:
            perceptron = perceptron.activated(named(mlp.activation.replace("logistic", "sigmoid")))
        perceptron = perceptron.dense(weights).scaled(offset=bias)
    names = getattr([*scalers, mlp][0], "feature_names_in_", ())
    perceptron = replace(perceptron, names=tuple(map(str, names)))
    if isinstance(mlp, MLPRegressor):
        return perceptron.activated(np.exp) if mlp.out_activation_ == "exp" else perceptron
    if mlp.out_activation_ == "logistic" and mlp.n_outputs_ > 1:
        raise WavelutError("cannot import a classifier with several labels per row")
    return replace(perceptron.logits(), labels=tuple(map(str, mlp.classes_)))


def as_black_box(model: Any, obstacle: str) -> BlackBox:
    names = tuple(map(str, getattr(model, "feature_names_in_", ())))
    classes = model.classes_ if is_classifier(model) else ()

    def answer(x: Floats) -> Floats:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            found = model.predict(x).reshape(len(x), -1)
        return np.asarray(found == classes if len(classes) else found, np.float64)

    count = model.n_features_in_
    width, labels = answer(np.ones((1, count))).shape[1], tuple(map(str, classes))
    return BlackBox(answer, count, width, obstacle, bool(labels), names, labels)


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
            raise NotExact(f"it has the step {type(scaler).__name__}")
    centred = perceptron if centre is None else perceptron.scaled(offset=-centre)
    return centred if scaler.scale_ is None else centred.scaled(1 / scaler.scale_)
