"""A wavelut Neuron inside a design of your own: an alarm that two sensors raise together.

Run `python examples/alarm.py` to simulate it. A trained core goes in the same way, as
`Network(program)`.
"""

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from wavelut.hw.components import Neuron

HEAT = [code * code // 16 for code in range(32)]
SHAKE = [2 * abs(code - 8) for code in range(16)]
LIMIT = 40


class Alarm(wiring.Component):
    """`raised` holds from the first sample whose wear reaches LIMIT until the next reset."""

    valid: In(1)
    temperature: In(5)
    vibration: In(4)
    raised: Out(1)

    def __init__(self) -> None:
        super().__init__()
        self.wear = Neuron.from_tables([HEAT, SHAKE], bias=-LIMIT, clock_mhz=200)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.wear = wear = self.wear
        m.d.comb += [
            wear.in_valid.eq(self.valid),
            wear.x0.eq(self.temperature),
            wear.x1.eq(self.vibration),
        ]
        with m.If(wear.out_valid & (wear.y0 >= 0)):
            m.d.sync += self.raised.eq(1)
        return m


def main() -> None:
    alarm = Alarm()

    async def bench(ctx: SimulatorContext) -> None:
        ctx.set(alarm.valid, 1)
        for temperature, vibration in [(10, 8), (22, 9), (22, 15)]:
            ctx.set(alarm.temperature, temperature)
            ctx.set(alarm.vibration, vibration)
            await ctx.tick().repeat(alarm.wear.latency + 1)
            print(f"{temperature=} {vibration=} raised={ctx.get(alarm.raised)}")

    simulator = Simulator(alarm)
    simulator.add_clock(5e-9)
    simulator.add_testbench(bench)
    simulator.run()


if __name__ == "__main__":
    main()
