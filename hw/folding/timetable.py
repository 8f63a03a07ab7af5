"""Which adder works on which job at which clock.

Time counts clocks since the sample was taken. The same `fold` steps repeat for ever, so what
happens at time t happens at step t % fold, beside the work on other samples.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from wavelut.model.port import width_of

from .jobs import Held, Job, JobList, Ranking, Sampled, Term, Unfolded
from .packing import clocks, pack, tables_for

# From a job's sum to the first clock that can read it: in a register, and through block RAM.
_TO_REGISTER, _THROUGH_RAM = 1, 3
_ORDERS = 150


@dataclass(eq=False)
class Accumulator:
    """An accumulator that takes `tables` terms on each clock. `starts` has each job's time."""

    jobs: list[Job]
    tables: int
    starts: dict[Job, int] = field(default_factory=dict)

    def clocks(self, job: Job) -> int:
        return clocks(job, self.tables)

    @property
    def delay(self) -> int:
        """Clocks from a table's address to the accumulator's input."""
        return 1 + (self.tables - 1).bit_length()

    @property
    def width(self) -> int:
        """The accumulator's bits, with a sign."""
        return max(width_of(min(job.sums.low, -1), job.sums.high) for job in self.starts)

    def done(self, job: Job) -> int:
        """The time at which the accumulator shows the job's sum."""
        return self.starts[job] + self.clocks(job) + self.delay

    def terms(self, table: int) -> Iterator[tuple[int, Term | None]]:
        """What one of its tables reads, and when. None stands for a term of zero."""
        for job, start in self.starts.items():
            own = job.terms[table :: self.tables]
            yield from enumerate([*own, None][: self.clocks(job)], start)


class Timetable:
    """`ready` has the first time at which each word can be read. Those `in_ram` are in block RAM.

    All sums reach that RAM over one bus, so no two may be done at the same step. At most
    `ram_words` go there, and the others into registers. `seed` varies the search, and `delay` gives
    the clocks of logic that is not folded.
    """

    def __init__(
        self,
        work: JobList,
        fold: int,
        *,
        ram_words: int,
        seed: int,
        table_price: Callable[[int, int], float],
        delay: Callable[[Unfolded], int],
    ) -> None:
        self.work, self.fold, self._chance = work, fold, random.Random(seed)
        self.ready: dict[Held, int] = {}
        self.starts: dict[Held, int] = {}
        self.in_ram: dict[Job, int] = {}
        self._wanted = self._worth_ram(ram_words)
        jobs = [word for word in work.words if isinstance(word, Job)]
        packed = pack(jobs, fold, self._wanted, table_price, self._chance)
        self.lanes = [Accumulator(own, tables_for(own, fold)) for own in packed]
        self.lane_of = {job: lane for lane in self.lanes for job in lane.jobs}
        self._steps: dict[Job, int] = {}
        self._on_bus: dict[int, Job] = {}
        for word in work.words:
            self._place(word, delay)
        ends = (self.ready[bit.word] for number in work.outputs for bit in number if bit.word)
        self.latency = max([2, *ends])

    def _worth_ram(self, most: int) -> dict[Job, int]:
        """The jobs with the most reads of their bits, unless logic needs those all at once."""
        reads: Counter[Held | None] = Counter()
        wired = list(self.work.outputs)
        for word in self.work.words:
            for term in word.terms if isinstance(word, Job) else ():
                reads[term.word] += len(term.bits)
            for score in word.scores if isinstance(word, Ranking) else ():
                reads[score] += score.width
            wired += word.operands if isinstance(word, Unfolded) else ()
        needed = {bit.word for number in wired for bit in number}
        ranked = reads.most_common()
        return dict([(j, n) for j, n in ranked if isinstance(j, Job) and j not in needed][:most])

    def _place(self, word: Held, delay: Callable[[Unfolded], int]) -> None:
        match word:
            case Sampled():
                self.ready[word] = 1
            case Job():
                self._place_job(word, self.lane_of[word])
            case Ranking(scores=scores):
                self.starts[word] = max(self.ready[score] - k for k, score in enumerate(scores))
                self.ready[word] = self.starts[word] + len(scores) + 2
            case Unfolded(operands=operands):
                read = (self.ready[bit.word] for number in operands for bit in number if bit.word)
                self.starts[word] = max(read, default=1)
                self.ready[word] = self.starts[word] + delay(word) + 1

    def _place_job(self, job: Job, lane: Accumulator) -> None:
        job.terms.sort(key=lambda term: self.ready[term.word])
        earliest = max(self.ready[t.word] - k // lane.tables for k, t in enumerate(job.terms))
        if not lane.starts:
            self._arrange(lane, earliest)
        lane.starts[job] = earliest + (self._steps[job] - earliest) % self.fold
        done = lane.done(job)
        if self._on_bus.get(done % self.fold) is job:
            self.in_ram[job] = done
        self.ready[job] = done + (_THROUGH_RAM if job in self.in_ram else _TO_REGISTER)

    def _arrange(self, lane: Accumulator, earliest: int) -> None:
        """Give a lane's jobs their steps: early and in order, unless the bus is taken then."""
        idle = self.fold - sum(map(lane.clocks, lane.jobs))
        order: list[Job | None] = [*lane.jobs, *[None] * idle]
        best: tuple[float, dict[Job, int]] = math.inf, {}
        for _ in range(_ORDERS):
            lengths = (lane.clocks(job) if job else 1 for job in order)
            ends = {job: end for job, end in zip(order, accumulate(lengths), strict=True) if job}
            wanted = [(ends[j] + lane.delay, self._wanted[j]) for j in ends if j in self._wanted]
            for start in range(earliest, earliest + self.fold):
                lost = sum(n for end, n in wanted if (start + end) % self.fold in self._on_bus)
                if lost < best[0]:
                    best = lost, {job: start + end - lane.clocks(job) for job, end in ends.items()}
            if not best[0]:
                break
            self._chance.shuffle(order)
        self._steps |= best[1]
        for job in filter(self._wanted.__contains__, lane.jobs):
            done = self._steps[job] + lane.clocks(job) + lane.delay
            self._on_bus.setdefault(done % self.fold, job)

    def copy(self, word: Held, time: int) -> int:
        """A register holds a word for one round of steps. Later, it is read from this copy."""
        return (time - self.ready[word]) // self.fold

    def age(self, job: Job, time: int) -> int:
        """The rounds that began between writing a word to RAM and addressing it for `time`."""
        return (time - 1) // self.fold - (self.in_ram[job] + 1) // self.fold
