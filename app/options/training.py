"""The options that every training method takes. A method's own are in `model.methods.options`."""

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
