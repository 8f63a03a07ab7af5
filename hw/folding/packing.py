"""Which jobs share an accumulator."""

import math
import random
from collections.abc import Callable, Collection, Sequence
from functools import cache, reduce
from itertools import count
from operator import or_

from wavelut.model.port import width_of

from .jobs import Held, Job

# In LUTs: what a multiplexer takes for one more line, and for the bits that steer it.
_LINE, _STEERING = 0.7, 10
# The same for an accumulator, and for a RAM of words with the bits that address it.
_ACCUMULATOR, _WORDS = 25, 60
_MOVES_PER_JOB = 60


def clocks(job: Job, tables: int) -> int:
    return -(-len(job.terms) // tables)


def tables_for(jobs: Sequence[Job], fold: int) -> int:
    """The terms that an accumulator must take on each clock: more than one only for a long job."""
    return max(clocks(job, fold) for job in jobs)


def pack(
    jobs: Sequence[Job],
    fold: int,
    in_ram: Collection[Job],
    table_price: Callable[[int, int], float],
    chance: random.Random,
) -> list[list[Job]]:
    """First fit, longest first. Then jobs move to where they share lines and suit the table.

    `table_price` is that of a table with so many address bits for each step, and value bits.
    """
    lines: dict[tuple[Held, int], int] = {}
    numbers = count()

    @cache
    def needs(job: Job) -> tuple[int, bool, int, int]:
        """The register bits that it reads as a mask, whether it reads RAM, its table's shape."""
        held = {(t.word, bit) for t in job.terms if t.word not in in_ram for bit in t.bits}
        mask = sum(1 << lines.setdefault(line, next(numbers)) for line in held)
        ends = [int(end) for term in job.terms for end in (term.entries.min(), term.entries.max())]
        fetches = any(term.word in in_ram for term in job.terms)
        return mask, fetches, max(len(t.bits) for t in job.terms), width_of(min(ends), max(ends))

    def price(lane: list[Job]) -> float:
        if not lane:
            return 0
        tables = tables_for(lane, fold)
        if sum(clocks(job, tables) for job in lane) > fold:
            return math.inf
        masks, fetches, address_bits, value_bits = zip(*map(needs, lane), strict=True)
        wires = reduce(or_, masks).bit_count()
        table = table_price(max(address_bits), max(value_bits)) + _WORDS * any(fetches)
        steering = _STEERING * math.log2(1 + wires / 5)
        return tables * (_ACCUMULATOR + table + steering) + _LINE * wires

    lanes: list[list[Job]] = []
    for job in sorted(jobs, key=lambda job: -len(job.terms)):
        if (lane := next((own for own in lanes if price([*own, job]) < math.inf), None)) is None:
            lanes.append(lane := [])
        lane.append(job)
    lanes.append([])
    prices, moves = list(map(price, lanes)), _MOVES_PER_JOB * len(jobs)
    for move in range(moves):
        pair = chance.sample(range(len(lanes)), 2)
        both = [lanes[index] for index in pair]
        # Up to two jobs of each lane change places, also at a loss that shrinks to nothing.
        leaving = [chance.sample(own, min(chance.randrange(3), len(own))) for own in both]
        moved = [
            [job for job in own if job not in gone] + come
            for own, gone, come in zip(both, leaving, leaving[::-1], strict=True)
        ]
        new, allowed = list(map(price, moved)), 15 * (1 - move / moves) * chance.random()
        if sum(new) <= sum(prices[index] for index in pair) + allowed:
            for index, own, cost in zip(pair, moved, new, strict=True):
                lanes[index], prices[index] = own, cost
    return [sorted(lane, key=jobs.index) for lane in lanes if lane]
