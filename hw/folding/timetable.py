"""Which adder works on which job at which clock.

Time counts clocks since the sample was taken. The same `fold` steps repeat for ever, so what
happens at time t happens at step t % fold, beside the work on other samples.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wavelut.model.port import width_of

from .jobs import Held, Job, Ranking, Sampled, Term, Unfolded, Work

# From a job's sum to the first clock that can read it: in a register, and through block RAM.
_TO_REGISTER, _THROUGH_RAM = 1, 3


@dataclass(eq=False)
class Lane:
    """An accumulator that takes `tables` terms on each clock. `starts` has each job's first."""

    tables: int
    free: int
    starts: dict[Job, int] = field(default_factory=dict)

    def clocks(self, job: Job) -> int:
        return -(-len(job.terms) // self.tables)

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

    All sums reach that RAM over one bus, so no two may be done at the same step. The other words
    lie in registers. `seed` varies the order in which the lanes are filled.
    """

    def __init__(
        self, work: Work, fold: int, *, use_ram: bool, seed: int, delay: Callable[[Unfolded], int]
    ) -> None:
        self.work, self.fold = work, fold
        self.lanes: list[Lane] = []
        self.lane_of: dict[Job, Lane] = {}
        self.ready: dict[Held, int] = {}
        self.starts: dict[Held, int] = {}
        self.in_ram: dict[Job, int] = {}
        self._wanted = self._worth_ram() if use_ram else set()
        self._ends: dict[Lane, int] = {}
        self._fill(seed)
        for word in work.words:
            self._place(word, delay)
        ends = (self.ready[bit.word] for number in work.outputs for bit in number if bit.word)
        self.latency = max([2, *ends])

    def _worth_ram(self) -> set[Job]:
        """The jobs whose bits are read most often, unless logic needs them all at once."""
        reads: Counter[Held | None] = Counter()
        wired = list(self.work.outputs)
        for word in self.work.words:
            for term in word.terms if isinstance(word, Job) else ():
                reads[term.word] += len(term.bits)
            for score in word.scores if isinstance(word, Ranking) else ():
                reads[score] += score.width
            wired += word.operands if isinstance(word, Unfolded) else ()
        needed = {bit.word for number in wired for bit in number}
        jobs = [job for job, _ in reads.most_common() if isinstance(job, Job) and job not in needed]
        return set(jobs[: self.fold])

    def _fill(self, seed: int) -> None:
        """First fit. The longest jobs first pack best, and the earliest first finish soonest."""
        jobs = [word for word in self.work.words if isinstance(word, Job)]
        chance = random.Random(seed)
        if seed:
            jobs.sort(key=lambda job: -len(job.terms) * (1 + chance.random() * (seed % 3)))
        for job in jobs:
            lane = next((lane for lane in self.lanes if lane.clocks(job) <= lane.free), None)
            if not lane:
                self.lanes.append(lane := Lane(-(-len(job.terms) // self.fold), self.fold))
            lane.free -= lane.clocks(job)
            self.lane_of[job] = lane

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

    def _place_job(self, job: Job, lane: Lane) -> None:
        """A lane's jobs follow each other, with a gap only where that frees the bus to the RAM."""
        job.terms.sort(key=lambda term: self.ready[term.word])
        earliest = max(self.ready[t.word] - k // lane.tables for k, t in enumerate(job.terms))
        step, gap = self._ends.get(lane, earliest), None
        if job in self._wanted:
            taken = {done % self.fold for done in self.in_ram.values()}
            done = step + lane.clocks(job) + lane.delay
            gaps = range(lane.free + 1 if lane.starts else self.fold)
            gap = next((gap for gap in gaps if (done + gap) % self.fold not in taken), None)
        if gap and lane.starts:
            lane.free -= gap
        step += gap or 0
        lane.starts[job] = earliest + (step - earliest) % self.fold
        self._ends[lane] = step + lane.clocks(job)
        if gap is not None:
            self.in_ram[job] = lane.done(job)
        self.ready[job] = lane.done(job) + (_TO_REGISTER if gap is None else _THROUGH_RAM)

    def copy(self, word: Held, time: int) -> int:
        """A register holds a word for one round of steps. Later, it is read from this copy."""
        return (time - self.ready[word]) // self.fold

    def age(self, job: Job, time: int) -> int:
        """The rounds that began between writing a word to RAM and addressing it for `time`."""
        return (time - 1) // self.fold - (self.in_ram[job] + 1) // self.fold
