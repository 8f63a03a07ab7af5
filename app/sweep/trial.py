"""The work on one point. It takes and returns values, so a worker needs no shared disk."""

import json
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version

import numpy as np

from wavelut.flow import parts, synthesis, tools
from wavelut.folder import FORMAT, digest
from wavelut.hw import cost
from wavelut.kinds.tables import schedule
from wavelut.model.arrays import Floats
from wavelut.model.dataset import Dataset
from wavelut.model.errors import WavelutError
from wavelut.model.scores import score
from wavelut.model.training import Training
from wavelut.options import Options
from wavelut.pipeline import cores, methods
from wavelut.records import Json

from .grid import GridPoint, Recipe

HELD_OUT_EVERY = 5
METRICS = ("rmse", "accuracy", "log_loss")


def hold_out(data: Dataset) -> tuple[Dataset, Dataset]:
    """Split off a fifth of the rows for scoring: a fifth of each class, or the end of a series."""
    held = np.zeros(len(data), bool)
    if data.series:
        held[len(data) - len(data) // HELD_OUT_EVERY :] = True
    else:
        order = np.random.default_rng(0).permutation(len(data))
        kinds = data.labels[order] if data.classes else np.zeros(len(data))
        for kind in np.unique(kinds):
            held[order[kinds == kind][HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]] = True
    if not held.any():
        raise WavelutError(f"{len(data)} rows are too few to hold out a fifth: give --test")
    return data.take(~held), data.take(held)


@dataclass(frozen=True, eq=False)
class Trial:
    """What all points share. The rows of `test` are only ever scored.

    `bits` is one of the word lengths that the points have, if any has one.
    """

    data: Dataset
    test: Dataset
    options: Options
    class_weights: Floats | None = None
    method_options: Json = field(default_factory=dict)
    bits: int | None = None

    def settings(self) -> Json:
        """Everything but the point that a result depends on, in the form that JSON gives back."""
        weights = None if self.class_weights is None else self.class_weights.tolist()
        settings = {"rows": _digest(self.data), "test rows": _digest(self.test)}
        shared = asdict(replace(self.options, name=Options.name)) | self.method_options
        whole = settings | {"class_weight": weights, "version": version("wavelut")} | shared
        return json.loads(json.dumps(whole))

    def train(self, recipe: Recipe) -> bytes:
        chosen: Json = self.method_options | ({"wavelet": recipe.wavelet} if recipe.wavelet else {})
        settings = methods.settings(recipe.method, **chosen)
        chosen = cores.suited(settings, replace(self.options, bits=self.bits))
        training = methods.train(
            self.data, recipe.method, seed=recipe.seed, class_weights=self.class_weights, **chosen
        )
        return json.dumps({"format": FORMAT, "training": training.to_json()}).encode()

    def measure(self, point: GridPoint, trained: bytes) -> Json:
        """The scores and the size of the point's core. `trained` is what `train` returned."""
        part = parts.parse(point.part) if point.part else None
        options = replace(
            self.options,
            parts=(part.name,) if part else (),
            max_luts=point.max_luts,
            bits=point.bits,
            rounding=point.rounding or self.options.rounding,
        )
        training = Training.from_json(json.loads(trained)["training"])
        core = cores.quantize(training, self.data, options, progress=lambda message: None)
        if core.accuracy and not core.accuracy.passed:
            raise WavelutError(core.accuracy.detail)
        network, test = core.point.network, self.test
        outputs = {"": core.program.predict(test.x, test.inputs), "float_": network.predict(test.x)}
        scores = {prefix: asdict(score(test, values)) for prefix, values in outputs.items()}
        found = {prefix + key: own[key] for prefix, own in scores.items() for key in METRICS}
        estimated = cost.estimate(cores.finished(core, options), **schedule(options)).luts
        found |= {"neurons": len(network.neurons), "synapses": network.synapse_count}
        found |= {"estimated_luts": estimated, "synthesized_luts": core.luts}
        if part:
            tools.ensure()
            verilog = cores.export(core, options)[f"{options.name}.v"]
            used = synthesis.synthesize(verilog, options.name, part).cost
            part.check_fits(used)
            found |= {f"synthesized_{key}": count for key, count in asdict(used).items()}
        return found


def _digest(data: Dataset) -> str:
    words = {name: own for name, own in vars(data).items() if name not in data.arrays}
    return digest(repr([words, *(digest(own.tobytes()) for own in data.arrays.values())]).encode())
