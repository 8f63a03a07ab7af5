"""A core's ports, wherever they lie in a simulated design."""

from collections.abc import Mapping
from typing import Any

from cocotb.triggers import FallingEdge, ReadOnly

from wavelut.model.errors import WavelutError


class Binding:
    """Finds port NAME in `scope` as `prefix` + NAME, unless `signals` has a handle for it."""

    def __init__(
        self, scope: Any, prefix: str = "", signals: Mapping[str, Any] | None = None
    ) -> None:
        self._scope, self._prefix, self._signals = scope, prefix, dict(signals or {})

    def __getitem__(self, port: str) -> Any:
        if port not in self._signals:
            if not hasattr(self._scope, name := self._prefix + port):
                raise WavelutError(
                    f"{self._scope._path} has no signal {name}: give {port}=HANDLE for this port"
                )
            self._signals[port] = getattr(self._scope, name)
        return self._signals[port]

    def bits(self, port: str) -> str:
        return str(self[port].value)

    def high(self, *ports: str) -> bool:
        return all(self.bits(port) == "1" for port in ports)

    async def settled(self) -> None:
        """Wait for the levels that the next rising edge will take.

        At that edge itself, Verilator shows an inner module's registers with their new values.
        """
        await FallingEdge(self["clk"])
        await ReadOnly()
