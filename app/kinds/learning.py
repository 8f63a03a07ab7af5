"""A programmable core that also adjusts its own parameters, from true values that it is given."""

from typing import Any

from wavelut.model.reloadable.core import Learning
from wavelut.options import Options

from .programmable import ProgrammableKind


class LearningKind(ProgrammableKind):
    default_method = "neuron"

    def learning(self, options: Options, settings: dict[str, Any]) -> Learning:
        """The rule's constants default to the `settings` of the method that trained its start."""
        beta = settings.get("forgetting", Learning.beta) if options.beta is None else options.beta
        inherited = {key: settings[key] for key in ("steepness", "turning_rate") if key in settings}
        return Learning(adapt=options.adapt, beta=beta, delay=options.update_delay, **inherited)


KIND = LearningKind()
