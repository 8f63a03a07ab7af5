"""The choice of a training method, and what `wavelut.train` takes for every method.

An option that steers a trainer belongs to its method's class in `wavelut.model.methods.options`.
From there it reaches the trainer from the command line, the estimators and sweeps.
"""

from wavelut.model.methods.options import ALL_METHODS
from wavelut.model.options import Declared, option
from wavelut.model.options.domains import one_of, text, whole


class TrainingOptions(Declared, step="train"):
    method: str | None = option(
        None, one_of(ALL_METHODS), "the training method (default for a core of tables: gmdh)"
    )
    seed: int = option(0, whole(0, 2**32 - 1), "seed of every random choice", also=("verify",))
    class_weight: str | None = option(
        None, text("balanced|LABEL=W,..."), "the weight of each class in training (default: 1)"
    )
