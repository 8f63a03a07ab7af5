"""Compiled simulations, kept under the hash of everything that went into them.

Only builds are kept, never verdicts. An entry is one file that appears whole and carries its own
checksum, so processes share the cache without a lock, and a damaged entry is built again.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

MAX_BYTES = 500_000_000
_ENTRY = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]{16})?\.build")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    """The user's cache folder, or the one that WAVELUT_CACHE names."""
    return Path(os.environ.get("WAVELUT_CACHE") or platformdirs.user_cache_path("wavelut") / "sim")


def provide(target: Path, build: Callable[[], object], *ingredients: object) -> None:
    """Copy the file `target` from the cache, or else `build` it. `ingredients` are its key."""
    key = hashlib.sha256(repr(ingredients).encode()).hexdigest()
    entry = folder() / f"{key}.build"
    if content := _load(entry):
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(content)
        target.chmod(0o700)
        return
    build()
    # A cache that is full or read-only costs time and nothing else.
    with suppress(OSError):
        _store(entry, target.read_bytes())
        _trim()


def _checksum(entry: Path, content: bytes) -> bytes:
    return hashlib.sha256(entry.name.encode() + content).digest()


def _load(entry: Path) -> bytes | None:
    try:
        stored = entry.read_bytes()
        os.utime(entry)
    except OSError:
        return None
    content = stored[_CHECKSUM_BYTES:]
    return content if stored[:_CHECKSUM_BYTES] == _checksum(entry, content) else None


def _store(entry: Path, content: bytes) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    partial = entry.with_suffix(f".{secrets.token_hex(8)}.build")
    partial.write_bytes(_checksum(entry, content) + content)
    partial.replace(entry)


def _trim() -> None:
    """Drop the entries that were used longest ago."""
    entries = {path: path.stat() for path in folder().iterdir() if _ENTRY.fullmatch(path.name)}
    total = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime_ns):
        total += entries[path].st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)
