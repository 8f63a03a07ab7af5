"""The Script of a core that is folded or has a clock enable, from a Stimulus at the full rate."""

from dataclasses import fields, replace

import numpy as np

from wavelut.hw.interface import Interface
from wavelut.model.arrays import Ints

from .cycles import FIRST_SAMPLE, Script, Stimulus

_HOLD_CHANCE = 0.1


def rounds(interface: Interface) -> int:
    """The latency in samples at the core's full rate."""
    return -(-interface.latency // interface.fold)


def paced(stimulus: Stimulus, results: Ints, interface: Interface, seed: int) -> Script:
    """Noise is offered wherever the core must not take it, once the first result is due."""
    random, quiet = np.random.default_rng([seed, 5]), FIRST_SAMPLE + rounds(interface) + 2
    if interface.fold == 1:
        script = stimulus.script(results, interface.latency)
    else:
        script = _folded(stimulus, results, interface, quiet, random)
    return _with_holds(script, quiet * interface.fold, random) if interface.clock_enable else script


def _folded(
    stimulus: Stimulus, results: Ints, interface: Interface, quiet: int, random: np.random.Generator
) -> Script:
    """Each cycle becomes a round of clocks. A reset takes one, and may cut the round before it."""
    fold, reset = interface.fold, stimulus.reset
    clocks = np.where(np.roll(reset, -1), random.integers(1, fold + 1, len(reset)), fold)
    clocks[reset] = 1
    source = np.repeat(np.arange(len(reset)), clocks)
    is_first = np.diff(source, prepend=-1) > 0
    is_noise = ~is_first & (source >= quiet)
    kinds = np.where(is_first, stimulus.kinds[source], "idle")
    codes = _with_noise(stimulus.codes[source], is_noise, random)
    slow = Stimulus(codes, stimulus.valid[source] & is_first, reset[source], kinds)
    script = slow.script(results[source], interface.latency)
    follows_a_cut = np.roll((clocks < fold) & ~reset, 1)
    offered = slow.valid | is_noise & (random.random(len(source)) < 0.5)
    return replace(script, offered=offered, ready=is_first & ~follows_a_cut[source])


def _with_holds(script: Script, quiet: int, random: np.random.Generator) -> Script:
    """Cycles with ce low show the same outputs as the next one. Half of the resets have it low."""
    repeats = random.geometric(1 - _HOLD_CHANCE, len(script.due))
    repeats[:quiet] = 1
    source = np.repeat(np.arange(len(repeats)), repeats)
    held = np.diff(source, append=len(repeats)) == 0
    longer = Script(*(getattr(script, own.name)[source] for own in fields(script)))
    coins = random.random(len(source)) < 0.5
    return replace(
        longer,
        codes=_with_noise(longer.codes, held, random),
        valid=longer.valid & ~held,
        reset=longer.reset & ~held,
        kinds=np.where(held, "idle", longer.kinds),
        offered=np.where(held, coins, longer.offered),
        enabled=~held & ~(longer.reset & coins),
        origin=np.where(held, -1, np.flatnonzero(~held)[np.maximum(longer.origin, 0)]),
    )


def _with_noise(codes: Ints, noisy: np.ndarray, random: np.random.Generator) -> Ints:
    return codes[
        np.where(noisy, random.integers(len(codes), size=len(codes)), np.arange(len(codes)))
    ]
