"""Holding what a simulation recorded against the Program and the float network."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from wavelut.model.agreement import deviation
from wavelut.model.arrays import Floats, Ints
from wavelut.model.port import Port
from wavelut.model.program import Program

from .failure import CheckFailed
from .interface import Interface
from .stimulus import Stimulus

_LAYOUT = ("column", "width", "signed")


def check_ports(interface: Interface, program: Program, *, layout_only: bool = False) -> None:
    """interface.json must list the Program's ports. Without their layout nothing can be driven."""
    keys = _LAYOUT if layout_only else [field.name for field in fields(Port)]
    outputs = [output.port for output in program.outputs]
    for described, ports in (interface.inputs, program.inputs), (interface.outputs, outputs):
        if len(described) != len(ports):
            raise CheckFailed(
                f"interface.json lists the ports {', '.join(described) or '(none)'}, "
                f"where the model has {len(ports)}"
            )
        for (name, given), port in zip(described.items(), ports, strict=True):
            for key in keys:
                if getattr(given, key) != getattr(port, key):
                    raise CheckFailed(
                        f"interface.json gives port {name} the {key} {getattr(given, key)!r}, "
                        f"and the model has {getattr(port, key)!r}"
                    )


def check_timing(interface: Interface, program: Program) -> None:
    horizon = program.series.horizon if program.series else None
    for key, value in ("horizon", horizon), ("warmup", program.warmup):
        if (given := getattr(interface, key)) != value:
            raise CheckFailed(f"interface.json gives the {key} {given}, and the model has {value}")


def compare(
    observed: list[list[str]], stimulus: Stimulus, expected: Ints, interface: Interface, delay: int
) -> dict[int, list[int]]:
    """The output codes of each sample that came through, by the cycle in which it went in.

    `expected` has a row for each cycle, and `delay` cycles of port registers surround the core.
    """
    latency, reset = interface.latency, stimulus.reset
    if len(observed) != len(reset):
        raise CheckFailed(f"the bench recorded {len(observed)} of {len(reset)} cycles")
    observed = observed[delay:]
    _check_latency(observed, stimulus, latency, delay)
    results = {}
    for cycle, (flag, *words) in enumerate(observed):
        start = cycle - latency
        # A reset takes effect at the next edge, so until then out_valid may do as it likes.
        if reset[cycle] and not (latency and cycle and reset[cycle - 1]):
            continue
        sent = start >= 0 and bool(stimulus.valid[start])
        due = sent and not reset[start:cycle].any()
        if flag != str(int(due)):
            where = stimulus.describe(start) if sent else f"cycle {cycle + delay}, with no sample"
            why = " after a reset" if sent and not due else ""
            message = f"{where}: port out_valid is {flag}, expected {int(due)}{why}"
            raise CheckFailed(message, cycle + delay)
        if due:
            results[start] = codes = expected[start].tolist()
            for (name, port), bits, code in zip(
                interface.outputs.items(), words, codes, strict=True
            ):
                if (found := _code(bits, port)) != code:
                    inputs = zip(interface.inputs, stimulus.codes[start].tolist(), strict=True)
                    raise CheckFailed(
                        f"{stimulus.describe(start)}: port {name} is {found}, expected {code} "
                        f"(cycle {cycle + delay}; {', '.join(f'{x}={v}' for x, v in inputs)})",
                        cycle + delay,
                    )
    return results


def _code(bits: str, port: Port) -> int | str:
    """The code that the bits stand for, or the bits themselves if some are undefined."""
    if bits.strip("01"):
        return bits
    return int(bits, 2) - (1 << len(bits) if port.signed and bits[0] == "1" else 0)


def _check_latency(observed: list[list[str]], stimulus: Stimulus, latency: int, delay: int) -> None:
    sent = int(np.argmax(stimulus.valid))
    answer = next((at for at in range(sent, len(observed)) if observed[at][0] != "0"), None)
    if answer is not None and observed[answer][0] == "1" and answer - sent != latency:
        raise CheckFailed(
            f"the measured latency is {answer - sent} cycles, and interface.json says {latency}",
            max(answer, sent + latency) + delay,
        )


def check_agreement(
    codes: Ints,
    interface: Interface,
    program: Program,
    predictions: Floats,
    bounds: Sequence[float],
) -> None:
    """Read the codes of the real rows as a user would, and hold them against the float network."""
    ports = list(interface.outputs.values())
    described, labels = _labels(ports), _labels([output.port for output in program.outputs])
    if sorted(described) != sorted(labels):
        raise CheckFailed(f"interface.json has the classes {described}, and the model {labels}")
    if labels:
        predictions = predictions[:, [labels.index(label) for label in described]]
    decoded = np.column_stack(
        [
            code if port.classes else port.decode(code)
            for port, code in zip(ports, codes.T, strict=True)
        ]
    )
    distances = deviation(ports, decoded, predictions)
    for row, index in np.argwhere(~(distances <= np.asarray(bounds)))[:1]:
        value = decoded[row, index]
        if ports[index].classes:
            found, exact = repr(described[int(value)]), repr(described[predictions[row].argmax()])
        else:
            found, exact = f"{value:.8g}", f"{predictions[row, index]:.8g}"
        raise CheckFailed(
            f"real row {row}: read through interface.json, port {list(interface.outputs)[index]} "
            f"is {found}, and the float network gives {exact}; they lie "
            f"{distances[row, index]:.4g} apart, and the bound is {bounds[index]:.4g}"
        )


def _labels(ports: Sequence[Port]) -> list[str]:
    return list(ports[0].classes) or [port.label for port in ports if port.label is not None]
