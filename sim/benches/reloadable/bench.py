"""Checks a core against a BusScript, and composes the one that `wavelut verify` plays."""

import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints
from wavelut.model.dataset import Dataset
from wavelut.model.port import Port
from wavelut.model.reloadable.design import Parameters
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.registers import CAPTURE, COMMAND, COMMIT, FROZEN, IDENTITY
from wavelut.sim.benches.replay import STEPPER
from wavelut.sim.benches.scoreboard import check_ports, check_timing
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.simulation import DEFAULT_SECONDS, Passed, Simulation

from .script import BusScript
from .stress import Stress

PHASE_CYCLES = 300
LEAST_SAMPLES = 8
STRESS_CYCLES = 60_000
_LONG_CYCLES = 100_000
# Far more than the slowest simulation takes, for each cycle and multiplier.
_STEP_SECONDS = 2e-3


def replay(script: BusScript, simulation: Simulation) -> None:
    """Raises CheckFailed at the first output that is not as the script expects."""
    delay, cycles = simulation.design.delay, len(script.driven)
    outputs = [script.expected.get(cycle, {}) for cycle in range(-delay, cycles - 1)]
    inputs = script.driven[:-1] + [{}] * delay
    plan: dict[str, Any] = {"widths": script.widths}
    plan["cycles"] = list(zip(inputs, outputs, strict=True))
    if not simulation.design.is_netlist:
        plan["disturbed"] = _disturbed(outputs)
        # in_ready is low as soon as rst is high, so that no sample is taken and lost.
        plan["steady"] = sorted(script.widths.keys() - {*inputs[0], "clk", "in_ready"})
    seconds = DEFAULT_SECONDS + _STEP_SECONDS * cycles * script.design.multipliers
    design = replace(simulation.design, runs_long=cycles > _LONG_CYCLES)
    run = partial(replace(simulation, design=design).run, STEPPER, plan, seconds=seconds)
    if fault := run()[0]["fault"]:
        failure = CheckFailed(fault)
        # Recording costs time, so only a failed script is repeated with it.
        with suppress(CheckFailed):
            failure.waveform = run(waves=True)[1] if simulation.explains else None
        raise failure


def _disturbed(changes: list[dict[str, str | None]]) -> list[int]:
    """The cycles before the first few changes of each set of outputs, and some others."""
    seen: Counter[tuple[str, ...]] = Counter()
    cycles = []
    for cycle, changed in enumerate(changes[1:]):
        seen[names := tuple(changed)] += 1
        if seen[names] <= 6 or cycle % 61 < 2:
            cycles.append(cycle)
    return cycles


class ReloadableBench:
    """Streams real rows and `vectors` random ones, and loads new parameters twice meanwhile.

    On Verilator, the HDL then gets random traffic too.
    """

    def __init__(
        self,
        image: Image,
        interface: Mapping[str, Any],
        data: Dataset,
        vectors: int | None = None,
        seed: int = 0,
    ) -> None:
        self._image, self._interface, self._data = image, interface, data
        self._vectors, self._seed = vectors or 0, seed
        self._script = self._compose()
        self.design, self.widths = image.design, self._script.widths

    def _compose(self, opening_cycles: int = PHASE_CYCLES) -> BusScript:
        """Only samples before the first commit show the parameters that are active at power-up."""
        image, design, data = self._image, self._image.design, self._data
        self._random = np.random.default_rng([self._seed, 2])
        script = BusScript(image, self._interface, self._seed)
        interval, pending = script.timing.interval(design), design.rule.delay if design.rule else 0
        phase = LEAST_SAMPLES + design.warmup + 2 * pending + math.ceil(PHASE_CYCLES / interval)
        during_bus = math.ceil(4 * len(image.words) / interval)

        def offer_real(count: int) -> None:
            script.offer(*image.stream(data.take(np.arange(count) % len(data))))

        def offer_random(count: int) -> None:
            codes = self._codes(image, count)
            script.offer(codes, self._anywhere(design.outputs[0], count))

        offer_real(phase)
        offer_random(LEAST_SAMPLES + math.ceil(opening_cycles / interval))
        script.drain()
        offer_real(phase + 2 * during_bus)
        script.read(IDENTITY)
        script.read_back()
        script.load(self._varied(image.parameters, wildly=False))
        script.idleness = 0.2
        script.wait(phase // 2)
        self._use_the_bus_wrongly(script)
        offer_real(phase)
        for frozen in 1, 0:
            script.write(FROZEN, frozen)
            script.read(FROZEN)
            script.wait(phase // 4)
        offer_random(self._vectors + phase + during_bus)
        script.wait(phase)
        script.load(self._varied(image.parameters, wildly=True))
        script.drain()
        script.read_back()
        script.idleness = 0
        offer_random(phase)
        script.wait(phase // 2)
        script.reset()
        script.write(COMMAND, COMMIT)
        offer_random(phase)
        script.drain()
        return script

    @cached_property
    def _stressed(self) -> BusScript:
        script = self._compose(STRESS_CYCLES // 8)
        Stress(script, self._image, self._seed).add(STRESS_CYCLES)
        return script

    def __call__(self, simulation: Simulation) -> Passed:
        is_fast = simulation.simulator == "verilator" and not simulation.design.is_netlist
        script, design = self._stressed if is_fast else self._script, self._script.design
        replay(script, simulation)
        described = Interface.from_json(dict(self._interface))
        check_ports(described, design.outline)
        check_timing(described, design.outline)
        if self._interface.get("interval") != script.timing.interval(design):
            raise CheckFailed("interface.json is wrong about the core's interval")
        detail = (
            f"{len(script.results):,} samples and {len(script.registers.addresses):,} "
            f"parameters match bit for bit, across {len(script.commits)} commits"
        )
        if simulation.design.is_netlist:
            detail += "; functional, without delays"
        return Passed(detail, len(script.results), script.timing.latency)

    def _use_the_bus_wrongly(self, script: BusScript) -> None:
        registers = script.registers
        beyond = (1 << registers.address_bits) - 4
        for address in FROZEN + 4, *{beyond} - set(registers.addresses):
            script.write(address, 1)
            script.read(address)
        script.write(registers.addresses[-1], 1, strobes=0b0011)
        script.read(registers.addresses[-1])
        script.write(COMMAND, COMMIT | CAPTURE)

    def _anywhere(self, port: Port, count: int) -> Ints:
        codes = self._random.integers(port.low, port.high, count, endpoint=True)
        return np.choose(self._random.integers(4, size=count), [port.low, port.high, codes, codes])

    def _codes(self, image: Image, count: int) -> Ints:
        """Random input codes, most of them within their signal's range or just outside it."""
        columns = []
        for number, port in enumerate(image.design.inputs):
            tap = [own for own, _ in image.design.taps].index(number)
            low, span = (image.parameters[group][tap] for group in ("low", "span"))
            near = low + self._random.integers(-1 - span // 8, span + span // 8 + 2, count)
            far = self._random.random(count) < 0.2
            columns.append(
                np.where(far, self._anywhere(port, count), near.clip(port.low, port.high))
            )
        return np.column_stack(columns)

    def _varied(self, parameters: Parameters, *, wildly: bool) -> Parameters:
        """Random changes to every parameter. With `wildly`, some take their extreme values."""
        design = self._image.design
        varied = {}
        for group, values in parameters.items():
            lows, highs = np.array([design.held(group, k) for k in range(len(values))]).T
            size = 1 << 8 + design.point(group)
            moved = values + self._random.integers(-size, size, len(values))
            if wildly and group not in ("low", "span", "bias"):
                choices = [lows, highs, self._random.integers(lows, highs), *[moved] * 5]
                moved = np.choose(self._random.integers(len(choices), size=len(values)), choices)
            varied[group] = moved.clip(lows, highs)
        return varied
