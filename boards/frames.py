"""The bytes that a host and a board exchange.

A frame is a header byte, a word in 7-bit groups with the lowest first, and a CRC. Only the header
has its top bit set, so a receiver finds the next frame after any loss, and needs no timer.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from amaranth.lib.crc.catalog import CRC14_GSM

from wavelut.hw.interface import Interface
from wavelut.model.port import Port

from .uart import BITS_PER_BYTE, MIN_CYCLES_PER_BIT

GROUP = 7
HEADER = 1 << GROUP
CRC = CRC14_GSM(GROUP)
CRC_GROUPS = 2
# A header below TAGS numbers a sample and its result. The host sends FILLER and HELLO alone.
TAGS, FILLER, HELLO = 126, 126, 127
FINGERPRINT_BITS = 27
# The answer to HELLO: the fingerprint, and above it whether the self-test passed.
HELLO_GROUPS = 4


@dataclass(frozen=True)
class Protocol:
    """The link to one core. `fingerprint` tells a board that holds it from any other."""

    interface: Interface
    fingerprint: int

    @classmethod
    def of(cls, interface: Interface, verilog: bytes) -> "Protocol":
        digest = int.from_bytes(hashlib.sha256(verilog).digest())
        return cls(interface, digest % (1 << FINGERPRINT_BITS))

    @property
    def sample_groups(self) -> int:
        return _groups(self.interface.inputs.values())

    @property
    def result_groups(self) -> int:
        return _groups(self.interface.outputs.values())

    @property
    def answer_bytes(self) -> int:
        """The time in bytes from a sample to the end of its answer, on a board that is 5% slow."""
        # A sample may wait for a folded core, and the answer before it may have waited less.
        byte = BITS_PER_BYTE * MIN_CYCLES_PER_BIT
        computing = self.interface.latency // byte + math.ceil((self.interface.fold - 1) / byte)
        return computing + math.ceil(1.05 * (1 + self.result_groups + CRC_GROUPS))

    @property
    def row_bytes(self) -> int:
        """The time, in bytes, for one row. The board has no buffer, so its answer must fit too."""
        return max(1 + self.sample_groups + CRC_GROUPS, self.answer_bytes)

    def request(self, tag: int, codes: Sequence[int]) -> bytes:
        word = pack(codes, self.interface.inputs.values())
        return fill(frame(tag, word, self.sample_groups), self.row_bytes)


def fill(content: bytes, length: int) -> bytes:
    return content.ljust(length, bytes([HEADER | FILLER]))


def frame(header: int, word: int, groups: int) -> bytes:
    body = [word >> GROUP * index & HEADER - 1 for index in range(groups)]
    return bytes([HEADER | header, *body, *divmod(CRC.compute([header, *body]), HEADER)])


def split(received: bytes) -> list[bytes]:
    """Each header with the bytes that follow it."""
    return re.findall(rb"[\x80-\xff][\x00-\x7f]*", received)


def word_in(received: bytes, groups: int) -> int | None:
    """The word of one frame, unless that is incomplete or damaged."""
    word = sum(byte << GROUP * index for index, byte in enumerate(received[1:-CRC_GROUPS]))
    whole = len(received) == 1 + groups + CRC_GROUPS
    return word if whole and received == frame(received[0] ^ HEADER, word, groups) else None


def pack(codes: Iterable[int], ports: Iterable[Port]) -> int:
    """The codes side by side, the first one lowest."""
    word = position = 0
    for code, port in zip(codes, ports, strict=True):
        word |= int(code) % (1 << port.width) << position
        position += port.width
    return word


def unpack(word: int, ports: Iterable[Port]) -> list[int]:
    codes = []
    for port in ports:
        codes.append((word - port.low) % (1 << port.width) + port.low)
        word >>= port.width
    return codes


def _groups(ports: Iterable[Port]) -> int:
    return max(math.ceil(sum(port.width for port in ports) / GROUP), 1)
