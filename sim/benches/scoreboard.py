"""Compares interface.json and a simulation's outputs with the Program and the float network."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from wavelut.hw.interface import Interface
from wavelut.model.arrays import Floats, Ints
from wavelut.model.port import Port
from wavelut.model.program import Program
from wavelut.model.quantize.agreement import distance
from wavelut.sim.run.failure import CheckFailed
from wavelut.sim.run.ports import code_of
from wavelut.sim.stimulus.cycles import Script

_LAYOUT = ("column", "width", "signed")


def check_ports(interface: Interface, program: Program, *, layout_only: bool = False) -> None:
    """interface.json must list the Program's ports.

    `layout_only` checks just what a bench needs to drive them: their columns, widths and signs.
    """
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


def mismatch(
    script: Script, cycle: int, found: dict[str, str], interface: Interface, earlier: Counter[str]
) -> tuple[str, str]:
    """A message on the wrong bits `found` in a cycle of `script`, and that sample's input codes.

    `earlier` counts the samples of each kind in the scripts before this one.
    """
    start = int(script.origin[cycle])
    sent, due = start >= 0 and bool(script.valid[start]), int(script.due[cycle])
    where = "with no sample"
    if sent:
        before, kind = earlier + script.samples(start), script.kinds[start]
        where = f"sample {before.total()} ({kind} {before[kind]})"
    if found.get("in_ready", ready := str(int(script.ready[cycle]))) != ready:
        return f"port in_ready is {found['in_ready']}, expected {ready}", ""
    if not script.enabled[cycle] and start < 0:
        return "an output is wrong while ce is low", ""
    if found["out_valid"] != str(due):
        why = " after a reset" if sent and not due else ""
        return f"{where}: port out_valid is {found['out_valid']}, expected {due}{why}", ""
    name, given, code = next(
        (name, given, code)
        for (name, port), code in zip(
            interface.outputs.items(), script.expected[cycle].tolist(), strict=True
        )
        if (given := code_of(found[name], port)) != code
    )
    inputs = zip(interface.inputs, script.codes[start].tolist(), strict=True)
    codes = ", ".join(f"{port}={value}" for port, value in inputs)
    return f"{where}: port {name} is {given}, expected {code}", codes


def check_agreement(
    codes: Ints,
    interface: Interface,
    program: Program,
    predictions: Floats,
    bounds: Sequence[float],
) -> None:
    """Decode the real rows' results as a user would, and compare them with the float network.

    Flags follow the results, and have no bound.
    """
    ports = list(interface.outputs.values())[: len(bounds)]
    codes, results = codes[:, : len(bounds)], program.outputs[: len(bounds)]
    described, labels = _labels(ports), _labels([output.port for output in results])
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
    found = distance(ports, decoded, predictions)
    for index in np.flatnonzero(~(found <= np.asarray(bounds)))[:1]:
        raise CheckFailed(
            f"read through interface.json, port {list(interface.outputs)[index]} lies "
            f"{found[index]:.4g} from the float network (RMS over the real rows), "
            f"and the bound is {bounds[index]:.4g}"
        )


def _labels(ports: Sequence[Port]) -> list[str]:
    return list(ports[0].classes) or [port.label for port in ports if port.label is not None]
