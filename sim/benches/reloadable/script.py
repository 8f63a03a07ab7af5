"""What to drive into a core and what it must answer, cycle by cycle.

The handshakes are worked out here from the timing that interface.json states. So that timing is
checked too, and the same script suits a netlist with registers on its ports.
"""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wavelut.hw.reloadable.control import READY_CYCLES, RESPONSE_CYCLES, SLVERR, axi_lite
from wavelut.hw.reloadable.core import Timing
from wavelut.model.arrays import Ints
from wavelut.model.reloadable.design import Parameters
from wavelut.model.reloadable.image import Image
from wavelut.model.reloadable.registers import CAPTURE, COMMAND, COMMIT, IDENTITY, register_map
from wavelut.model.reloadable.twin import CoreTwin

_BUS_IDLE = {f"s_axi_{flag}": 0 for flag in ("awready", "wready", "bvalid", "arready", "rvalid")}


class BusScript:
    """Begins with a reset of a core that holds `image`, and whose interface.json is `interface`.

    `offer` queues samples, which stream in while `read` and `write` use the bus as the exported
    loader does. A sample, a true value or a response is held back with the probability `idleness`.

    `results` are the output codes so far, and `commits` the first result that each commit changed.
    """

    def __init__(self, image: Image, interface: Mapping[str, Any], seed: int = 0) -> None:
        design = self.design = image.design
        self.timing = Timing(**{f.name: interface.get(f.name, 0) for f in fields(Timing)})
        self.idleness = 0.0
        self.results: list[Ints] = []
        self.commits: list[int] = []
        self._random, self.registers = np.random.default_rng(seed), register_map(design)
        self._inputs, self._outputs = (
            [entry["port"] for entry in interface[key]] for key in ("inputs", "outputs")
        )
        bus = axi_lite(self.registers.address_bits).members
        self.widths = dict.fromkeys(("clk", "rst", "in_valid", "in_ready", "out_valid"), 1)
        self.widths |= {e["port"]: e["width"] for e in interface["inputs"] + interface["outputs"]}
        self.widths |= {f"s_axi_{name}": member.shape for name, member in bus.items()}
        self.driven: list[dict[str, int]] = [{}]
        self.expected: dict[int, dict[str, str | None]] = defaultdict(dict)
        self._levels: dict[str, int] = {}
        self._watched: dict[str, int | None] = {}
        self._drive(**{f"s_axi_{n}": 0 for n, member in bus.items() if member.flow.name == "In"})
        self._drive(**dict.fromkeys(self._inputs, 0))
        if design.rule:
            self.widths |= {"true_valid": 1, "true_ready": 1, "true_value": design.outputs[0].width}
            self._drive(true_value=0)
        self.twin = CoreTwin(image)
        self.reset()

    @property
    def cycle(self) -> int:
        return len(self.driven) - 1

    def reset(self, cycles: int = 2) -> None:
        """Samples under way are lost. A core that was learning must be given a commit next."""
        design, self._command = self.design, 0
        self._free_at = self._served_at = self._taken = 0
        self._samples: deque[tuple[list[int], int]] = deque()
        self._truths: deque[int] = deque()
        self._due: deque[tuple[int, Ints]] = deque()
        self._awaited: deque[int] = deque()
        self._steps: deque[int] = deque()
        self.twin.reset()
        flags = ["in_valid", *["true_valid"] * bool(design.rule)]
        flags += [f"s_axi_{channel}valid" for channel in ("aw", "w", "ar")]
        self._expect(**dict.fromkeys(self._watched))
        self._expect(in_ready=0)
        self._drive(rst=1, **dict.fromkeys(flags, 0))
        self.driven += [{} for _ in range(cycles)]
        self._drive(rst=0)
        self._expect(**_BUS_IDLE)

    def offer(self, codes: ArrayLike, truths: ArrayLike = ()) -> None:
        """Queue samples (rows, ports), and their true codes if the core learns."""
        rows = np.asarray(codes).tolist()
        known = np.ravel(truths).tolist() if self.design.rule else [0] * len(rows)
        self._samples += zip(rows, known, strict=True)
        self._truths += known if self.design.rule else ()

    def wait(self, samples: int) -> None:
        """Run until that many more samples are taken, or none is left."""
        left = max(len(self._samples) - samples, 0)
        while len(self._samples) > left:
            self._tick()

    def run(self, cycles: int) -> None:
        for _ in range(cycles):
            self._tick()

    def drain(self) -> None:
        """Run until the core has nothing more to do."""
        while self._samples or self._due or self._truths or self._is_busy:
            self._tick()
        self.run(self.timing.latency)

    def write(self, address: int, word: int, strobes: int = 0b1111) -> None:
        self._drive(s_axi_awaddr=address, s_axi_wdata=word, s_axi_wstrb=strobes)
        if self._idles():
            self._drive(**{f"s_axi_{self._random.choice(['aw', 'w'])}valid": 1})
            self._tick()
        self._request("aw", "w")
        if done := strobes == 0b1111 and self.twin.read(address) is not None:
            if address == COMMAND:
                self._command = word if word in (COMMIT, CAPTURE) else 0
            else:
                self.twin.write(address, word)
        self._respond("b", s_axi_bresp=0 if done else SLVERR)

    def read(self, address: int) -> int:
        """The word that the core must answer with."""
        self._drive(s_axi_araddr=address)
        self._request("ar")
        word = self.twin.read(address)
        self._respond("r", s_axi_rresp=SLVERR if word is None else 0, s_axi_rdata=word or 0)
        return word or 0

    def load(self, parameters: Parameters) -> None:
        words = self.registers.words(parameters)
        for address, word in zip(self.registers.addresses, words, strict=True):
            self.write(address, word)
        self.write(COMMAND, COMMIT)

    def read_back(self) -> Parameters:
        self.write(COMMAND, CAPTURE)
        return self.registers.parameters(list(map(self.read, self.registers.addresses)))

    def abandon(self, writes: bool, cycles: int) -> None:
        """Begin an access without effect, which a reset must then end."""
        self._expect(**dict.fromkeys(_BUS_IDLE))
        self._drive(s_axi_awaddr=IDENTITY, s_axi_awvalid=writes, s_axi_wvalid=writes)
        self._drive(s_axi_arvalid=not writes)
        self.run(cycles)

    def _request(self, *channels: str) -> None:
        self._drive(**{f"s_axi_{channel}valid": 1 for channel in channels})
        while self._is_busy:
            self._tick()
        for cycle in range(RESPONSE_CYCLES):
            self._expect(**{f"s_axi_{channel}ready": cycle == READY_CYCLES for channel in channels})
            self._drive(**{f"s_axi_{channel}valid": cycle <= READY_CYCLES for channel in channels})
            self._tick()

    def _respond(self, channel: str, **answers: int) -> None:
        self._expect(**{f"s_axi_{channel}valid": 1}, **answers)
        while self._idles():
            self._tick()
        self._drive(**{f"s_axi_{channel}ready": 1})
        self._tick()
        self._drive(**{f"s_axi_{channel}ready": 0})
        self._expect(**dict.fromkeys(answers), **_BUS_IDLE)

    @property
    def _is_busy(self) -> bool:
        return bool(self._command) or self.cycle < self._served_at

    def _idles(self) -> bool:
        return bool(self.idleness) and self._random.random() < self.idleness

    def _tick(self) -> None:
        now, rule = self.cycle, self.design.rule
        free = now >= self._free_at
        needs_step = bool(rule and self._taken > rule.delay)
        ready = free and (not needs_step or bool(self._steps and self._steps[0] <= now))
        valid = bool(self._samples) and (bool(self._levels["in_valid"]) or not self._idles())
        self._drive(in_valid=valid)
        if valid:
            self._drive(**dict(zip(self._inputs, self._samples[0][0], strict=True)))
        self._expect(in_ready=ready)
        if free and self._command:
            self._obey()
        if valid and ready:
            if needs_step:
                self._steps.popleft()
            self._take_sample()
        took_truth = bool(rule) and self._offer_truth()
        due = self._due.popleft()[1] if self._due and self._due[0][0] == now else None
        self._expect(out_valid=due is not None)
        codes = [None] * len(self._outputs) if due is None else due.tolist()
        self._expect(**dict(zip(self._outputs, codes, strict=True)))
        self.results += [] if due is None else [due]
        self.driven.append({})
        if valid and ready:
            self._drive(in_valid=0, **dict.fromkeys(self._inputs, ~now))
        if took_truth:
            self._drive(true_valid=0, true_value=now)

    def _obey(self) -> None:
        if self._command == COMMIT:
            self.commits.append(len(self.results) + len(self._due))
        self.twin.write(COMMAND, self._command)
        self._command, self._served_at = 0, self.cycle + self.timing.command_latency
        self._free_at = self.cycle + self.design.fold

    def _take_sample(self) -> None:
        result = self.twin.predict(*self._samples.popleft())
        self._due.append((self.cycle + self.timing.latency, result))
        if self.design.rule:
            self._awaited.append(self.cycle + self.timing.true_latency)
        self._free_at, self._taken = self.cycle + self.design.fold, self._taken + 1

    def _offer_truth(self) -> bool:
        ready = bool(self._awaited and self._awaited[0] <= self.cycle)
        self._expect(true_ready=ready)
        # Unless it is late, a true value is offered long before it can be taken.
        if not self._levels["true_valid"] and self._truths and not self._is_late():
            self._drive(true_valid=1, true_value=self._truths[0])
        if taken := ready and bool(self._levels["true_valid"]):
            self._awaited.popleft()
            self._truths.popleft()
            self._steps.append(self.cycle + self.timing.update_latency)
        return taken

    def _is_late(self) -> bool:
        return bool(self.idleness) and self._random.random() > 1 / self.timing.true_latency

    def _drive(self, **words: int) -> None:
        for name, word in words.items():
            if word != self._levels.get(name):
                self._levels[name] = word
                self.driven[-1][name] = word & (1 << self.widths[name]) - 1

    def _expect(self, **words: int | None) -> None:
        for name, word in words.items():
            if word != self._watched.get(name):
                self._watched[name], width = word, self.widths[name]
                bits = None if word is None else f"{word & (1 << width) - 1:0{width}b}"
                self.expected[self.cycle][name] = bits
