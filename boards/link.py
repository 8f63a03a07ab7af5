"""The board's end of the link, whose bytes `frames` defines."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from .frames import CRC, CRC_GROUPS, GROUP, HEADER, HELLO, TAGS


class Deframer(wiring.Component):
    """Finds frames of `groups` groups in the bytes on `data`, which come with `valid`.

    `accepted` is high for a cycle after an undamaged one. Its `word` stays until the next frame
    begins, and its `tag` until the next is accepted. `greeted` is high for a cycle after a HELLO.
    """

    def __init__(self, groups: int) -> None:
        self._groups = groups
        inputs = {"data": In(8), "valid": In(1)}
        outputs = {"word": GROUP * groups, "tag": GROUP, "accepted": 1, "greeted": 1}
        super().__init__(inputs | {name: Out(width) for name, width in outputs.items()})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC.create()
        group, is_header = self.data[:GROUP], self.data[GROUP]
        m.d.comb += [crc.data.eq(group), crc.valid.eq(self.valid)]
        m.d.comb += crc.start.eq(self.valid & is_header)
        header, ended = Signal(GROUP), Signal()
        left = Signal(range(self._groups + CRC_GROUPS + 1))
        m.d.sync += [ended.eq(0), self.greeted.eq(self.valid & (self.data == HEADER | HELLO))]
        with m.If(self.valid & is_header):
            m.d.sync += [header.eq(group), left.eq(Mux(group < TAGS, self._groups + CRC_GROUPS, 0))]
        with m.Elif(self.valid & (left != 0)):
            m.d.sync += [left.eq(left - 1), ended.eq(left == 1)]
            with m.If(left > CRC_GROUPS):
                m.d.sync += self.word.eq(Cat(self.word[GROUP:], group))
        m.d.sync += self.accepted.eq(ended & crc.match_detected)
        with m.If(self.accepted):
            m.d.sync += self.tag.eq(header)
        return m


class Framer(wiring.Component):
    """On `start`, sends the lowest `groups` groups of `word` under `header` to the stream `o`.

    A frame that is still under way is cut off, which its receiver notices.
    """

    def __init__(self, most_groups: int) -> None:
        self._most = most_groups
        inputs = {"header": GROUP, "word": GROUP * most_groups, "groups": range(most_groups + 1)}
        members = {name: In(shape) for name, shape in inputs.items()}
        super().__init__({"start": In(1), **members, "o": Out(stream.Signature(8))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC.create()
        waiting, first = Signal(GROUP * (1 + self._most)), Signal()
        left = Signal(range(self._most + CRC_GROUPS + 2))
        in_body, sent = left > CRC_GROUPS, self.o.valid & self.o.ready
        check = Mux(left == CRC_GROUPS, crc.crc[GROUP:], crc.crc[:GROUP])
        m.d.comb += [
            self.o.valid.eq(left != 0),
            self.o.payload.eq(Cat(Mux(in_body, waiting[:GROUP], check), first)),
            crc.data.eq(waiting[:GROUP]),
            crc.start.eq(first),
            crc.valid.eq(sent & in_body),
        ]
        with m.If(self.start):
            m.d.sync += [waiting.eq(Cat(self.header, self.word)), first.eq(1)]
            m.d.sync += left.eq(self.groups + Const(1 + CRC_GROUPS))
        with m.Elif(sent):
            m.d.sync += [waiting.eq(waiting[GROUP:]), first.eq(0), left.eq(left - 1)]
        return m
