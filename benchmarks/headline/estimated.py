"""The cores that `--max-luts` gives if the estimate stands in for synthesis, which is slow."""

from pathlib import Path
from typing import NamedTuple

from wavelut import records
from wavelut.boundary import Boundary
from wavelut.folder import Folder
from wavelut.hw.cost import estimate
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.quantize.joint.contest import deliver_best
from wavelut.model.scores import score
from wavelut.model.training import Training
from wavelut.options import Options

PEERS_PORTS = Options(ports="codes", class_output="scores")


class ScoredProgram(NamedTuple):
    program: Program
    score: float


class StoredTraining:
    def __init__(self, run: Path, metric: str) -> None:
        self.rows, self.test = records.load_rows(Folder(run))
        self.training = Training.from_json(records.MODEL.load(Folder(run))["training"])
        self.metric = metric

    def core(self, budget: int, options: Options = PEERS_PORTS) -> ScoredProgram | None:
        """The core with its score on the test rows, or None if none fits."""
        fitted = Boundary(self.training, self.rows, options, lambda message: None)
        try:
            program = deliver_best(
                fitted.words,
                fitted.training,
                self.rows,
                max_luts=budget,
                capacity=None,
                tolerance=options.tolerance,
                ports=options.ports,
                class_output=options.class_output,
                estimate=estimate,
                measure=lambda program: estimate(program).luts,
                fits=lambda program: True,
                progress=None,
            ).program
        except WavelutError:
            return None
        return ScoredProgram(
            program, getattr(score(self.test, program.predict(self.test)), self.metric)
        )
