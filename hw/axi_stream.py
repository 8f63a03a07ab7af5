"""An exported core behind two AXI4-Stream interfaces."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amaranth.hdl import Cat, ClockDomain, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from wavelut.model.port import Port

from .export import export_component, header
from .instance import Exported
from .interface import Interface
from .stream import Stream


class Field(NamedTuple):
    """A port's place in TDATA: `bytes` bytes, little-endian, starting at byte number `byte`."""

    port: str
    byte: int
    bytes: int


class BeatLayout(NamedTuple):
    """The `fields` of one transfer. TDATA has `bytes` bytes, a power of two as DMA engines want."""

    bytes: int
    fields: list[Field]

    @classmethod
    def of(cls, ports: Mapping[str, Port]) -> "BeatLayout":
        fields, end = [], 0
        for name, port in ports.items():
            fields.append(Field(name, end, (port.width + 7) // 8))
            end += fields[-1].bytes
        return cls(1 << max(end - 1, 0).bit_length(), fields)

    def to_json(self) -> dict[str, Any]:
        return {"bytes": self.bytes, "fields": [field._asdict() for field in self.fields]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "BeatLayout":
        return cls(stored["bytes"], [Field(**field) for field in stored["fields"]])


def top_name(core: str) -> str:
    return f"{core}_axis"


def _signature(layout: BeatLayout) -> wiring.Signature:
    return wiring.Signature(
        {"tdata": Out(8 * layout.bytes), "tvalid": Out(1), "tready": In(1), "tlast": Out(1)}
    )


class AxiStream(wiring.Component):
    """The top level with both buses. Each transfer carries one sample or one result.

    The spare bits of an input's field are ignored. Those of an output's field extend its sign.
    """

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self._stream = Stream(Exported(interface))
        self._samples = BeatLayout.of(interface.inputs)
        self._results = BeatLayout.of(interface.outputs)
        buses = {"s_axis": In(_signature(self._samples)), "m_axis": Out(_signature(self._results))}
        super().__init__({"aclk": In(1), "aresetn": In(1), **buses})

    def describe(self) -> dict[str, Any]:
        """The key "bus" of interface.json."""
        return {
            "protocol": "axis",
            "top": top_name(self._interface.top),
            "latency": self._stream.latency,
            "fifo_depth": self._stream.depth,
            "s_axis": self._samples.to_json(),
            "m_axis": self._results.to_json(),
        }

    def export(self) -> dict[str, str]:
        """`NAME_axis.v` and `NAME_axis.vhd`, which need the core's own file, and their package."""
        core = self._interface.top
        comments = [
            f"{header.maker()}: {core} behind AXI4-Stream, one sample in each transfer.",
            f"Without stalls a result leaves {self._stream.latency} cycles after its sample.",
            "aresetn is synchronous and active low.",
        ]
        for side, layout in ("s_axis", self._samples), ("m_axis", self._results):
            for port, byte, _ in layout.fields:
                high = 8 * byte + self._interface.ports[port].width - 1
                comments.append(f"{side}_tdata[{high}:{8 * byte}] {port}")
        comments += header.port_table(self._interface.inputs, self._interface.outputs)
        name = top_name(core)
        return export_component(self, name=name, comments=comments, own_clock=True, package=[core])

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.stream = stream = self._stream
        source, sink = self.s_axis, self.m_axis
        m.d.comb += [
            stream.i.valid.eq(source.tvalid),
            stream.i.payload.last.eq(source.tlast),
            source.tready.eq(stream.i.ready),
            sink.tvalid.eq(stream.o.valid),
            sink.tlast.eq(stream.o.payload.last),
            stream.o.ready.eq(sink.tready),
        ]
        for field in self._samples.fields:
            m.d.comb += stream.i.payload[field.port].eq(source.tdata[8 * field.byte :])
        words = []
        for field in self._results.fields:
            code, word = (
                stream.o.payload[field.port],
                Signal(8 * field.bytes, name=f"{field.port}_field"),
            )
            signed = self._interface.outputs[field.port].signed
            m.d.comb += word.eq(code.as_signed() if signed else code)
            words.append(word)
        m.d.comb += sink.tdata.eq(Cat(words))
        return m
