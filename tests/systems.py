"""Cores with their bus and C header, for the tests of buses and boards."""

import json
from dataclasses import replace

from programs import Draft, wave

from wavelut.hw.export import export
from wavelut.hw.export.system import with_system_files
from wavelut.hw.interface import Interface
from wavelut.model.program import Input, Output, Program, Sum, Table


def awkward_program():
    """Signed ports, a 1-bit port and one of 34 bits, which the outputs give back."""
    draft = Draft()
    wide, bit, signed = draft.input("a", 34, True), draft.input("1x", 1), draft.input("A", 9, True)
    table = draft.add(Table("t", draft.input("T (°C)", 3), 0, wave(3, 4, 0.8, 0)))
    return draft.finish(y=draft.add(Sum("y", (signed, table, bit))), last=wide, z=bit)


def scaled(program):
    """The same logic, with a scale and an offset on each port."""

    def port(old, number):
        return replace(old, scale=0.3 / (1 + number), offset=number - 1.7)

    steps = [
        replace(step, port=port(step.port, k)) if isinstance(step, Input) else step
        for k, step in enumerate(program.operations)
    ]
    outputs = [Output(old.source, port(old.port, k)) for k, old in enumerate(program.outputs)]
    return Program(tuple(steps), tuple(outputs))


def exported(program, bus=None, name="plant", **schedule):
    """The files of rtl/ by name, and the Interface."""
    files = with_system_files(export(program, name=name, **schedule), bus)
    return files, Interface.from_json(json.loads(files["interface.json"]))


def write(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
