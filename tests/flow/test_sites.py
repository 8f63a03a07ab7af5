from wavelut.flow import sites


def module_of(*cells, outputs=()):
    """Cells are (type, inputs, outputs), with a list of nets for each pin."""
    return {
        "ports": {"y": {"direction": "output", "bits": list(outputs)}},
        "cells": {
            str(number): {
                "type": kind,
                "connections": read | driven,
                "port_directions": dict.fromkeys(read, "input") | dict.fromkeys(driven, "output"),
            }
            for number, (kind, read, driven) in enumerate(cells)
        },
    }


def lut(output, *inputs):
    return f"LUT{len(inputs)}", {f"I{k}": [bit] for k, bit in enumerate(inputs)}, {"O": [output]}


def test_a_carry_bit_takes_a_site_with_or_without_a_lut():
    chain = "CARRY4", {"S": [10, 11, 3, "0"], "DI": [1, 2, 3, "0"]}, {"O": [20, 21, 22, 23]}
    module = module_of(lut(10, 1, 4), lut(11, 2, 4, 5, 6, 7, 8), chain, outputs=[20, 21, 22])
    assert sites.xilinx(module) == 1
    # nextpnr also takes the unused bit, and cannot put the wide LUT beside its carry.
    assert sites.series7(module) == 3


def test_a_wide_multiplexer_takes_a_site_for_each_input():
    choice = "MUXF7", {"I0": [10], "I1": [3], "S": [4]}, {"O": [20]}
    assert sites.xilinx(module_of(lut(10, 1, 2), choice, outputs=[20])) == 1
