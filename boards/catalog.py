"""Boards by name, with what a top level needs to know of their amaranth-boards platforms."""

import importlib
import inspect
import pkgutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import amaranth_boards
from amaranth.build import DiffPairs, Platform, Resource, Subsignal

from wavelut.flow import parts
from wavelut.flow.family import Pad
from wavelut.hw.names import identifier
from wavelut.model.errors import WavelutError

from .uart import BAUD, MIN_CYCLES_PER_BIT

# The variant to take for a name that covers several boards.
_DEFAULTS = {"ulx3s": "ulx3s85f", "arty": "artya735", "artya7": "artya735"}


@dataclass(frozen=True)
class Board:
    """`name` is the user's spelling as an identifier, and `key` is the same for all spellings.

    `clock` is one pad, or the two of a differential pair. `settings` are the constraints that the
    platform adds for the whole chip, such as a bank's reference voltage.
    """

    name: str
    key: str
    part: parts.Part
    clock_hz: float
    clock: tuple[Pad, ...]
    rx: Pad
    tx: Pad
    led: Pad | None
    settings: tuple[str, ...] = ()

    @property
    def pads(self) -> list[Pad]:
        return [*self.clock, self.rx, self.tx, *filter(None, [self.led])]

    @property
    def constraints(self) -> str:
        """The pins and the clock, as a constraint file for the part's placer."""
        lines = self.part.fabric.pin_constraints(self.pads, self.clock_hz / 1e6)
        return "".join(f"{line}\n" for line in (*lines, *self.settings))


def find(text: str) -> Board:
    """The board with a name such as icebreaker, ULX3S-45F or arty_a7."""
    key = _key(text)
    key = _DEFAULTS.get(key, key)
    platforms = _platforms()
    # A platform can also be named by its module, if that holds no other.
    in_module = [name for name, kind in platforms.items() if _module_key(kind) == key]
    matches = [key] if key in platforms else in_module
    if len(matches) > 1:
        raise WavelutError(f"board {text!r} has variants: name one of {_names(matches)}")
    if not matches:
        raise WavelutError(f"unknown board {text!r}. These work: {_names(usable())}")
    try:
        return _describe(identifier(text), matches[0])
    except WavelutError as error:
        raise WavelutError(f"board {text!r} cannot be used: {error}") from error


def usable() -> list[str]:
    """The keys of the platforms that have a clock, a UART and a supported part."""
    keys = []
    for key in _platforms():
        with suppress(WavelutError):
            keys.append(_describe(key, key).key)
    return keys


def _key(text: str) -> str:
    return identifier(text).replace("_", "").removesuffix("platform")


def _module_key(kind: type[Platform]) -> str:
    return _key(kind.__module__.rpartition(".")[2])


def _names(keys: list[str]) -> str:
    names = (_platforms()[key].__name__.removesuffix("Platform") for key in keys)
    return ", ".join(sorted(map(identifier, names)))


@cache
def _platforms() -> dict[str, type[Platform]]:
    found = pkgutil.iter_modules(amaranth_boards.__path__, "amaranth_boards.")
    names = [*(module.name for module in found if not module.ispkg), f"{__package__}.vc707"]
    return {
        _key(name): kind
        for module in map(importlib.import_module, names)
        for name, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, Platform) and kind.__module__ == module.__name__ and name[0] != "_"
    }


def _describe(name: str, key: str) -> Board:
    kind = _platforms()[key]
    part, platform = _part(kind), kind()
    resources = platform.resources
    uart = next((found for (word, _), found in resources.items() if word == "uart"), None)
    if uart is None:
        raise WavelutError("its platform has no UART")
    clock = resources.get((platform.default_clk, 0))
    if clock is None or clock.clock is None:
        raise WavelutError("its platform has no clock pin")
    if clock.clock.frequency < MIN_CYCLES_PER_BIT * BAUD:
        raise WavelutError(f"its clock is too slow for {BAUD:,} baud")

    def pads(port: str, resource: Resource, signal: Subsignal | None = None) -> list[Pad]:
        signal = signal or resource
        given = {**resource.attrs, **signal.attrs}.items()
        settled = {word: value(platform) if callable(value) else value for word, value in given}
        attributes = {word: str(value) for word, value in settled.items() if value is not None}
        pins = signal.ios[0]
        sides = {port: pins}
        if isinstance(pins, DiffPairs):
            both = part.fabric.differential_buffer is not None
            sides = {f"{port}_p": pins.p, f"{port}_n": pins.n} if both else {port: pins.p}
        return [
            Pad(side, half.map_names(platform._conn_pins, resource)[0], attributes, pins.invert)
            for side, half in sides.items()
        ]

    lines = {signal.name: signal for signal in uart.ios}
    (rx,), (tx,) = (pads(f"uart_{line}", uart, lines[line]) for line in ("rx", "tx"))
    lamps = [pads("led", led)[0] for (word, _), led in resources.items() if word == "led"]
    lamps += [
        pads("led", led, led.ios[1])[0] for led in resources.values() if led.name == "rgb_led"
    ]
    free = (lamp for lamp in lamps if lamp.location not in (rx.location, tx.location))
    hertz = clock.clock.frequency
    wires = tuple(pads("clk", clock)), rx, tx, next(free, None)
    return Board(name, key, part, hertz, *wires, _settings(kind))


def _settings(kind: type[Platform]) -> tuple[str, ...]:
    """A platform hands its own constraints to its vendor's class, where they are caught here."""
    vendor: Any = next(base for base in kind.__mro__ if base.__module__.startswith("amaranth."))

    class Catcher(vendor):
        def toolchain_prepare(self, fragment: None, name: str, **overrides: str) -> dict[str, str]:
            return overrides

    overrides = type("Probe", (kind, Catcher), {})().toolchain_prepare(None, "top")
    text = overrides.get("add_constraints") or overrides.get("add_preferences", "")
    return tuple(filter(None, map(str.strip, text.splitlines())))


def _part(kind: type[Platform]) -> parts.Part:
    device, package, speed = (getattr(kind, word, "") for word in ("device", "package", "speed"))
    name = f"{device}-{package}" + (f"-{speed}" if isinstance(speed, str) and speed else "")
    try:
        # A Gowin platform has the whole part number.
        return parts.parse(getattr(kind, "part", None) or name)
    except WavelutError as error:
        # Some platforms work out their device only once they are made.
        part = f"part {device}" if device and isinstance(device, str) else "part"
        raise WavelutError(f"its {part} is not supported") from error
