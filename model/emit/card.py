"""A core at a glance, for a notebook."""

from html import escape
from typing import TYPE_CHECKING

from wavelut.model.port import Port

if TYPE_CHECKING:
    from wavelut.model.core import Core

SHOWN_PORTS = 24


def headline(core: "Core") -> str:
    network = core.point.network
    size = f", {core.luts:,} sites" if core.luts else ""
    return (
        f"Core for {', '.join(network.targets)}: {len(core.program.inputs)} inputs, "
        f"{len(network.neurons)} neurons, {network.synapse_count} synapses{size}"
    )


def card(core: "Core") -> str:
    """HTML with the core's size, its ports and what rounding costs."""
    ports = [("in", port) for port in core.program.inputs]
    ports += [("out", output.port) for output in core.program.outputs]
    hidden = max(len(ports) - SHOWN_PORTS, 0)
    rows = [_cells(side, port) for side, port in ports]
    if hidden:
        rows[SHOWN_PORTS // 2 : -SHOWN_PORTS // 2] = [["", f"{hidden} more", "", ""]]
    body = "".join(f"<tr>{''.join(f'<td>{escape(c)}</td>' for c in row)}</tr>" for row in rows)
    notes = [f"Rounding changes the validation error by {core.error_increase:+.2%}."]
    if core.accuracy:
        notes.append(f"Accuracy {'passed' if core.accuracy.passed else 'FAILED'}:")
        notes.append(core.accuracy.detail)
    return (
        f"<div><b>{escape(headline(core))}</b><table><tr><th></th><th>column</th><th>bits</th>"
        f"<th>values</th></tr>{body}</table>{escape(' '.join(notes))}</div>"
    )


def _cells(side: str, port: Port) -> list[str]:
    name = port.column if port.label is None else f"{port.column}: score of {port.label}"
    low, high = port.decode([port.low, port.high])
    values = ", ".join(port.classes) or f"{low:.6g} to {high:.6g} in steps of {port.scale:.4g}"
    return [side, name, str(port.width), values]
