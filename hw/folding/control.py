"""The step counter of a folded core, and the bits that steer it at each step."""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import TypeVar

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

Key = TypeVar("Key", bound=Hashable)
BLOCK_ROM = {"rom_style": "block"}


class Sequencer:
    """Values that depend only on the step. They are given by time, and are free at other steps.

    `first` is high at step 0, which follows a reset.
    """

    def __init__(self, m: Module, fold: int) -> None:
        self.m, self.fold = m, fold
        self.step, self.first = Signal(range(fold), name="step"), Signal(init=1, name="first_step")
        self.at = cache(self._at)
        last = self.at(fold - 1)
        m.d.sync += [self.step.eq(Mux(last, 0, self.step + 1)), self.first.eq(last)]
        # These need no memory.
        self._known: list[tuple[Value, dict[int, int]]] = [
            *((Const(level, 1), dict.fromkeys(range(fold), level)) for level in (0, 1)),
            *((bit, {s: s >> k & 1 for s in range(fold)}) for k, bit in enumerate(self.step)),
        ]
        self._columns: list[tuple[Value, dict[int, int]]] = []

    def _at(self, step: int) -> Value:
        pulse = Signal(name=f"at_step_{step}")
        self.m.d.comb += pulse.eq(self.step == step if step else self.first)
        return pulse

    def pulse(self, time: int) -> Value:
        return self.at(time % self.fold)

    def bit(self, levels: Mapping[int, int]) -> Value:
        """A bit with these levels. It is shared with any other that does not contradict it."""
        wanted = {time % self.fold: level for time, level in levels.items()}
        for value, column in self._known + self._columns:
            if all(column.get(step, level) == level for step, level in wanted.items()):
                column |= wanted
                return value
        self._columns.append((Signal(name="control"), wanted))
        return self._columns[-1][0]

    def word(self, values: Mapping[int, int], width: int) -> Value:
        return Cat(self.bit({t: v >> k & 1 for t, v in values.items()}) for k in range(width))

    def choice(self, keys: Mapping[int, Key], values: Mapping[Key, Value], name: str) -> Value:
        """The value of the key that is given for each time."""
        order = list(dict.fromkeys(keys.values()))
        if len(order) < 2:
            return values[order[0]] if order else Const(0, 1)
        numbers = {time: order.index(key) for time, key in keys.items()}
        tree = [values[key] for key in order]
        while len(tree) > 1:
            paired = {time: k & 1 for time, k in numbers.items() if k | 1 < len(tree)}
            select, merged = self.bit(paired), []
            for low, high in zip(tree[::2], tree[1::2], strict=False):
                merged.append(Signal(Mux(select, high, low).shape(), name=name))
                self.m.d.comb += merged[-1].eq(Mux(select, high, low))
            tree = merged + tree[2 * len(merged) :]
            numbers = {time: k >> 1 for time, k in numbers.items()}
        return tree[0]

    def finish(self, room: int) -> None:
        """Put up to `room` of the bits into block RAM, and the others into LUTs."""
        parts = {"control_ram": self._columns[:room], "control": self._columns[room:]}
        for name, columns in parts.items():
            # A word is read one step ahead. At the first step after a reset it steers no sample.
            words = [
                sum(own.get((step + 1) % self.fold, 0) << k for k, (_, own) in enumerate(columns))
                for step in range(self.fold)
            ]
            if columns:
                in_ram = name == "control_ram"
                word = looked_up(self.m, name, words, len(columns), self.step, in_ram=in_ram)
                self.m.d.comb += Cat(value for value, _ in columns).eq(word)


def looked_up(
    m: Module, name: str, entries: list[int], width: int, address: Value, *, in_ram: bool
) -> Signal:
    """`entries[address]`, a clock later."""
    memory = Memory(
        shape=width, depth=len(entries), init=entries, attrs=BLOCK_ROM if in_ram else {}
    )
    m.submodules[f"{name}_entries"] = memory
    port, word = (
        memory.read_port(domain="sync" if in_ram else "comb"),
        Signal(width, name=name, reset_less=True),
    )
    port.data.name = name
    m.d.comb += port.addr.eq(address)
    m.d["comb" if in_ram else "sync"] += word.eq(port.data)
    return word
