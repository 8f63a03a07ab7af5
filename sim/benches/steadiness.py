"""For cocotb tests: a synchronous design must not notice what its inputs do between clock edges."""

from collections.abc import Sequence
from typing import Any

from cocotb.triggers import Timer


async def disturb(inputs: Sequence[Any], outputs: Sequence[Any]) -> str | None:
    """Invert every input for 1 ns, in 2 ns. Tells of the first output that changes meanwhile.

    A register that the pulse has changed, as by an asynchronous reset, shows in later cycles.
    """
    await Timer(1, "ns")
    driven, before = ([port.value for port in ports] for ports in (inputs, outputs))
    for port, value in zip(inputs, driven, strict=True):
        port.value = ~value
    await Timer(1, "ns")
    for port, value in zip(inputs, driven, strict=True):
        port.value = value
    for port, value in zip(outputs, before, strict=True):
        if port.value != value:
            return f"{port._name} changes from {value} to {port.value} between two clock edges"
    return None
