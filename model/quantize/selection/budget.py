"""The most accurate core that synthesis finds to be within a number of sites."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from wavelut.model.compiled import in_parallel
from wavelut.model.errors import WavelutError
from wavelut.model.program import Program
from wavelut.model.training import Point

from .candidates import Candidate, Candidates

MAX_SYNTHESES = 12
# After this many, a core that fits is not improved on.
MAX_IMPROVEMENTS = 4
# If the core then has less than this share of the budget, so many better ones are synthesized too.
FULL, SECOND_CHANCES = 0.96, 3
MAX_FITS = 5
FINALISTS, REFINED = 3, 2
# Criteria this close differ only by chance in rounding. It is half a percent of an RMSE.
TIE = 0.01
# Training's estimate is rough, so networks that suit these multiples of the budget are all tried.
STRETCHES = (1.1, 1.1, 1.4, 0.85, 0.65, 1.1)
# If synthesis moves the aim by more than this factor, another network is chosen.
CHOOSE_AGAIN = 0.8


def within_budget(
    candidates: Candidates,
    max_luts: int,
    measure: Callable[[Program], int],
    progress: Callable[[str], None],
) -> tuple[Candidate, int]:
    """The core, and its sites as `measure` gives them."""
    aim = chosen_for = max_luts
    smallest, too_large = (math.inf, 0), math.inf
    fitted = best_estimated(candidates, aim)
    winner: tuple[Candidate, int] | None = None
    measured: dict[Candidate, int] = {}

    def synthesized(own: Candidate) -> int:
        measured[own] = measure(own.program)
        progress(f"estimated {own.estimate} sites, synthesized {measured[own]}")
        return measured[own]

    for attempt in range(MAX_SYNTHESES):
        luts = synthesized(fitted)
        smallest = min(smallest, (luts, fitted.estimate))
        corrected = fitted.estimate + max_luts - luts
        if luts <= max_luts:
            winner = fitted, luts
        elif fitted.estimate > aim:
            break
        else:
            too_large, corrected = fitted.estimate, corrected - attempt**2
        if winner:
            # What lies around the network, such as a bus, grows with it. So try in between.
            fits = winner[0].estimate
            corrected = int(min(fits + max_luts - winner[1], (fits + too_large) / 2))
            is_full = corrected <= fits + 0.03 * max_luts or aim <= corrected <= 1.03 * aim
            if is_full or attempt >= MAX_IMPROVEMENTS:
                break
        aim = max(corrected, 0)
        suits = min(aim, chosen_for) >= CHOOSE_AGAIN * max(aim, chosen_for)
        if suits:
            fitted = _fit(candidates, fitted, aim)
        if not suits or fitted.estimate > aim:
            fitted, chosen_for = best_estimated(candidates, aim), aim
        if winner and fitted.criterion >= winner[0].criterion:
            break
    if winner is None or candidates.is_useless(winner[0]):
        total, own = smallest
        around = f", about {total - own} of them around the network, as in a bus"
        raise WavelutError(
            f"no core that reads an input fits {max_luts} LUT sites"
            + f": the smallest found takes {total}{around * (total > 2 * own + 8)}" * (not winner)
        )
    if math.isfinite(too_large) and winner[1] < FULL * max_luts:
        # Synthesis adds a few sites to one core and none to the next, so another may be luckier.
        room = max_luts - min(luts - own.estimate for own, luts in measured.items())
        others = [own for own in candidates.made if own.estimate <= room and own not in measured]
        for other in _better(candidates, others, winner[0])[:SECOND_CHANCES]:
            if synthesized(other) <= max_luts:
                return other, measured[other]
    return winner


def _merit(candidates: Candidates, *, is_taught: bool) -> Callable[[Candidate], float]:
    """Lower is better. Among coarse cores, chance would often decide on validation rows alone."""
    teacher = candidates.teacher if is_taught else None
    return cache(lambda own: own.criterion + (teacher.loss(own.program) if teacher else 0))


def _better(candidates: Candidates, others: list[Candidate], than: Candidate) -> list[Candidate]:
    """Those of `others` that are better by more than a tie, the best first."""
    merit = _merit(candidates, is_taught=candidates.retrains(than.quantizer, than.formats))
    useful = [own for own in others if not candidates.is_useless(own)]
    better = [own for own in useful if (1 + TIE) * merit(own) < merit(than)]
    return sorted(better, key=lambda own: (merit(own), own.estimate))


def best_estimated(candidates: Candidates, aim: int) -> Candidate:
    """The best core whose estimate is within `aim`, or else the smallest that is of any use."""
    rank = partial(_rank, candidates, aim)

    def refined(start: Candidate) -> Candidate:
        return _fit(candidates, candidates.make(start.quantizer, start.formats, refined=True), aim)

    finalists = in_parallel(partial(_fit, candidates, aim=aim), _most_promising(candidates, aim))
    leading = sorted(finalists, key=rank)[:REFINED]
    is_taught = candidates.retrains(leading[0].quantizer, leading[0].formats)
    merit = _merit(candidates, is_taught=is_taught)
    finalists += in_parallel(refined, filter(candidates.can_refine, leading))
    *standing, least = min(map(rank, finalists))
    if is_taught:
        found = min((own for own in finalists if list(rank(own)[:2]) == standing), key=merit)
    else:
        # Among the nearly equal ones, take that with the fewest flip-flops.
        equal = [other for other in finalists if rank(other) <= (*standing, (1 + TIE) * least)]
        found = min(equal, key=lambda own: (own.flip_flops, own.criterion))
    if found.estimate <= aim and not candidates.is_useless(found):
        return found
    # This network cannot be made small enough, but one of the smallest might.
    smallest = [candidates.quantizer(point) for point in _points(candidates)[:3]]
    tried = [candidates.make(q, q.widest(luts)) for q in smallest for luts in (0, 2, 8)]
    return _fit(candidates, min(found, *tried, key=rank), aim)


def _points(candidates: Candidates) -> list[Point]:
    front = candidates.training.front
    return [point for point in front if point.network.synapse_count] or list(front)


def _rank(candidates: Candidates, aim: int, found: Candidate) -> tuple[bool, int, float]:
    return candidates.is_useless(found), max(found.estimate - aim, 0), found.criterion


def _most_promising(candidates: Candidates, aim: int) -> list[Candidate]:
    """Quantize a few networks to about `aim` sites, and return the best of them."""
    points = _points(candidates)
    planned = suited = float(aim)
    for _ in range(2):
        # Ports, the argmax and pipelining add logic that the plans leave out.
        middle = candidates.quantizer(min(points, key=lambda point: abs(point.luts - suited)))
        formats = middle.widest(planned)
        scale = (formats.luts + 1) / (candidates.estimate(middle.unpolished(formats))[0] + 1)
        planned = suited = aim * scale
        if middle.point.price and not middle.point.simple:
            suited *= (middle.point.luts + 1) / (middle.formats(middle.point.price).luts + 1)
        if abs(suited - aim) < 0.2 * aim:
            break
    chosen: list[Point] = []
    for stretch in STRETCHES:
        others = [point for point in points if point not in chosen]
        chosen += sorted(others, key=partial(_predicted_criterion, luts=stretch * suited))[:1]
    # Training's prices are those of tables, so its guess for shifts and adds does not count.
    worst = max(point.rounded_criterion for point in chosen)
    simple = [p for p in points if p.simple and p not in chosen and p.criterion < worst]
    chosen += sorted(simple, key=lambda point: point.criterion)[:1]

    def made(point: Point) -> Candidate:
        quantizer = candidates.quantizer(point)
        return candidates.make(quantizer, quantizer.widest(planned))

    def at_budget(candidate: Candidate) -> float:
        """The criterion that is expected once the candidate is resized to the budget."""
        excess = max(candidate.estimate - aim, -0.1 * aim)
        return candidate.criterion + candidate.formats.price * excess

    return sorted(in_parallel(made, chosen), key=at_budget)[:FINALISTS]


def _predicted_criterion(point: Point, luts: float) -> float:
    """A guess at the point's criterion in `luts` LUTs: one more bit per table halves the noise."""
    synapses = max(point.network.synapse_count, 1)
    noise = max(point.rounded_criterion - point.criterion, point.price * synapses)
    return point.criterion + noise * 4 ** float(np.clip((point.luts - luts) / synapses, -15, 15))


def _fit(candidates: Candidates, start: Candidate, aim: int) -> Candidate:
    """Add or remove bits until the estimate is just within `aim`, or as near as it gets."""
    latest, tried = start, [start]
    within, beyond = -1.0, math.inf
    for attempt in range(MAX_FITS):
        spare, planned = aim - latest.estimate, latest.formats.luts
        within, beyond = (planned, beyond) if spare >= 0 else (within, planned)
        if 0 <= spare <= 0.01 * aim or beyond - within <= max(1, 0.01 * aim):
            break
        per_site = (planned + 1) / (latest.estimate + 1)
        if start.refined and attempt and math.isinf(beyond):
            # A designed curve grows much more slowly than the tables that were planned for it.
            grown = max(latest.estimate - tried[-2].estimate, 1)
            per_site = max(per_site, (planned - tried[-2].formats.luts) / grown)
        planned += spare * per_site - attempt**2 * (within < 0)
        if within >= 0 and not within < planned < beyond:
            planned = (within + beyond) / 2
        formats = start.quantizer.widest(max(round(planned), 0))
        if any(formats.luts == other.formats.luts for other in tried):
            break
        tried.append(latest := candidates.make(start.quantizer, formats, refined=start.refined))
    return min(tried, key=partial(_rank, candidates, aim))
