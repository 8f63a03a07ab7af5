"""The host's end of the link: rows go to a board's serial port, and results come back."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import serial

from wavelut.model.arrays import Ints
from wavelut.model.errors import WavelutError

from . import frames
from .frames import FINGERPRINT_BITS, HEADER, HELLO, HELLO_GROUPS, TAGS, Protocol
from .uart import BAUD

SILENCE_SECONDS = 1.0
ATTEMPTS = 5
# Batches alternate between the two halves of the tags, so a late answer is not taken for a new one.
BATCH = TAGS // 2
# Reading stops after this many bytes for each byte sent, since such a stream is not from our board.
_MAX_BYTES_PER_SENT = 16


@contextmanager
def connect(device: str, protocol: Protocol, silence: float) -> Iterator["Host"]:
    """A Host on the serial port `device`, which gives up on an answer after `silence` seconds."""
    try:
        port = serial.Serial(device, BAUD, timeout=silence, write_timeout=silence, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        number = getattr(error, "errno", None)
        cause = os.strerror(number) if number else "it is not a serial port"
        raise WavelutError(f"cannot open {device}: {cause}") from error
    with port:
        yield Host(port, protocol)


class Host:
    """Sends rows in batches, and again from the first one that got no answer.

    `repeats` counts how often that was needed.
    """

    def __init__(self, port: serial.Serial, protocol: Protocol) -> None:
        self._port, self._protocol = port, protocol
        self._first_tag = 0
        self.repeats = 0

    def greet(self) -> bool:
        """Whether the board passed its self-test. One that holds another core is refused."""
        for _ in range(ATTEMPTS):
            if (hello := self._exchange(b"", range(0)).get(HELLO)) is not None:
                passed, fingerprint = divmod(hello, 1 << FINGERPRINT_BITS)
                if fingerprint != self._protocol.fingerprint:
                    raise WavelutError(
                        f"the board on {self._port.name} holds another core: "
                        "load this one with `wavelut build --board BOARD --program`"
                    )
                return bool(passed)
        raise WavelutError(
            f"no board answers on {self._port.name}: is the bitstream loaded, and is this the "
            "port of the board's UART? A USB bridge often has two"
        )

    def run(self, codes: Ints, history: int = 0) -> Ints:
        """Output codes (rows, outputs) for input codes (rows, inputs).

        The core of a series remembers `history` samples. They are zeros at first, as after a reset,
        and are sent again after a loss, which may or may not have moved the delay lines.
        """
        ports = self._protocol.interface.outputs.values()
        rows = np.pad(codes, ((history, 0), (0, 0)))
        results = np.empty((len(rows), len(ports)), np.int64)
        position, finished, failures = 0, history, 0
        while finished < len(rows):
            # A short batch gets through a bad line more often.
            batch = rows[position : position + max(BATCH >> 2 * failures, 1)]
            words = self._ask(batch)
            for word in words:
                if position == finished:
                    results[position] = frames.unpack(word, ports)
                    finished, failures = finished + 1, 0
                position += 1
            if len(words) < len(batch):
                position, failures = finished - history, failures + 1
                self.repeats += 1
                if failures == ATTEMPTS:
                    raise WavelutError(
                        f"the board on {self._port.name} gave no usable answer to row "
                        f"{finished - history + 1} in {ATTEMPTS} attempts"
                    )
        return results[history:]

    def _ask(self, batch: Ints) -> list[int]:
        """The results of the rows before the first one whose answer is missing."""
        tags = range(self._first_tag, self._first_tag + len(batch))
        self._first_tag = BATCH - self._first_tag
        requests = b"".join(map(self._protocol.request, tags, batch.tolist()))
        # The answer to HELLO must not cut off the last result.
        answers = self._exchange(requests + frames.fill(b"", self._protocol.answer_bytes), tags)
        whole = next((count for count, tag in enumerate(tags) if tag not in answers), len(tags))
        return [answers[tag] for tag in tags[:whole]]

    def _exchange(self, requests: bytes, tags: range) -> dict[int, int]:
        """Undamaged answers by their headers. A HELLO goes last, and its answer ends the wait."""
        groups = dict.fromkeys(tags, self._protocol.result_groups) | {HELLO: HELLO_GROUPS}
        answers: dict[int, int] = {}
        pending, patience = (
            b"",
            _MAX_BYTES_PER_SENT * (len(requests) + BATCH * self._protocol.row_bytes),
        )
        try:
            self._port.write(requests + bytes([HEADER | HELLO]))
            while patience > 0 and (chunk := self._port.read(self._port.in_waiting or 1)):
                patience -= len(chunk)
                received = frames.split(pending + chunk)
                pending = b"".join(received[-1:])
                for frame in received:
                    header = frame[0] ^ HEADER
                    word = frames.word_in(frame, groups[header]) if header in groups else None
                    # A HELLO ahead of all results may be left over from the batch before.
                    if word is not None and (header != HELLO or answers or not tags):
                        answers[header] = word
                if HELLO in answers:
                    break
        except OSError as error:
            raise WavelutError(f"the connection to {self._port.name} broke: {error}") from error
        return answers
