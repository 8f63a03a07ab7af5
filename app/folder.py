"""The run folder. Changes are committed together, and never touch a file that we did not write."""

import hashlib
import json
import os
import secrets
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, filterfalse
from pathlib import Path
from typing import Any

from wavelut.flow.machine import STOP_SIGNALS, open_for_locking
from wavelut.model.errors import WavelutError

FORMAT = 1
LEDGER = "wavelut.json"
LONG_VALUE = 10_000


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def encode(record: dict[str, Any]) -> bytes:
    """Indented JSON. A long value stays on one line: indenting is slow, and triples its size."""
    lines = []
    for key, value in ({"format": FORMAT} | record).items():
        text = json.dumps({key: value}, ensure_ascii=False)[1:-1]
        if len(text) < LONG_VALUE:
            text = json.dumps({key: value}, ensure_ascii=False, indent=1)[3:-2]
        lines.append(f" {text}")
    return b"{\n%b\n}\n" % ",\n".join(lines).encode()


class Folder:
    """Files by their relative names. Changes can be read at once, and reach the disk on `commit`.

    The ledger, wavelut.json, lists the hash of every file that we wrote. A file with any other
    content belongs to the user, and is called foreign.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pending: dict[str, bytes | None] = {}
        self._aside: set[str] = set()
        self._ledger = self._read_ledger()

    @classmethod
    def existing(cls, path: Path) -> "Folder":
        if not (path / LEDGER).is_file():
            raise WavelutError(
                f"{path} is not a run folder, since it has no {LEDGER}: "
                "`wavelut train` and `wavelut run` make one"
            )
        return cls(path)

    @contextmanager
    def locked(self) -> Iterator["Folder"]:
        """Keep other wavelut processes from changing the folder, which is made if need be."""
        from filelock import lock_descriptor

        if self.path.exists() and not self.path.is_dir():
            raise WavelutError(f"{self.path} is a file, not a folder")
        made = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            raise WavelutError(f"{self.path} is not writable")
        handle = open_for_locking(self.path)
        try:
            if not lock_descriptor(handle, blocking=False):
                raise WavelutError(f"another wavelut is at work in {self.path}")
            self._ledger = self._read_ledger()
            yield self
        finally:
            os.close(handle)
            if made and not any(self.path.iterdir()):
                self.path.rmdir()

    def _read_ledger(self) -> dict[str, list[str]]:
        path = self.path / LEDGER
        if not os.path.lexists(path):
            return {}
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise WavelutError(
                    f"{path} has format {stored['format']}, and this wavelut reads format {FORMAT}"
                )
            files = {name: list(hashes) for name, hashes in stored["files"].items()}
            if any(name.startswith("/") or ".." in name.split("/") for name in files):
                raise ValueError("a name leads out of the folder")
        except (ValueError, KeyError, TypeError, AttributeError):
            raise WavelutError(f"{path} is damaged: train again into a new folder") from None
        return files

    @property
    def is_new(self) -> bool:
        """Whether none of our files is on the disk yet."""
        return not any((self.path / name).exists() for name in self._ledger)

    def has(self, name: str) -> bool:
        if name in self._pending:
            return self._pending[name] is not None
        return (self.path / name).exists()

    def names(self) -> list[str]:
        """The files that we wrote."""
        return sorted(filter(self.has, self._ledger | self._pending))

    def read(self, name: str, remedy: str = "") -> bytes:
        """A file as it is now, also if someone has edited it."""
        if not self.has(name):
            raise WavelutError(f"{self.path / name} is missing{remedy and ': '}{remedy}")
        pending = self._pending.get(name)
        return (self.path / name).read_bytes() if pending is None else pending

    def read_intact(self, name: str, step: str) -> bytes:
        """A file as we wrote it. `step` is the command that makes it."""
        remedy = f"run `wavelut {step}`"
        content = self.read(name, remedy)
        if name not in self._pending and digest(content) not in self._ledger.get(name, ()):
            raise WavelutError(f"{self.path / name} is damaged or edited: remove it and {remedy}")
        return content

    def is_foreign(self, name: str) -> bool:
        """Whether this name exists, with content that we did not write."""
        path = self.path / name
        if name in self._aside:
            return False
        if path.is_symlink() or not path.is_file():
            return os.path.lexists(path)
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() not in self._ledger.get(name, ())

    def is_intact(self, name: str) -> bool:
        """Whether the file is there as we wrote it."""
        return self.has(name) and (name in self._pending or not self.is_foreign(name))

    def check_free(self, names: Iterable[str]) -> None:
        """Raise an error if writing any of these files would overwrite one of the user's."""
        for name in names:
            for above in Path(name).parents:
                if os.path.lexists(parent := self.path / above) and not parent.is_dir():
                    raise WavelutError(f"{parent} is a file, where a folder must go: move it away")
            if self.is_foreign(name):
                why = "has been edited" if name in self._ledger else "was not written by wavelut"
                raise WavelutError(
                    f"{self.path / name} {why} and will not be overwritten: "
                    "move it away, or use another folder"
                )

    def put(self, name: str, content: bytes) -> None:
        self._pending[name] = content

    def remove(self, name: str) -> None:
        """Remove a file if it is ours."""
        self._pending[name] = None

    def edited(self) -> list[str]:
        """The files that we wrote, and that someone has changed since."""
        return [name for name in self._ledger if self.is_foreign(name)]

    def set_aside(self, name: str) -> None:
        """Free the name of an edited file, which becomes NAME.edited."""
        self._aside.add(name)
        self._pending[name] = None

    def commit(self) -> None:
        """Write every pending file under a temporary name, and then rename them all."""
        written = {name: data for name, data in self._pending.items() if data is not None}
        self.check_free(written)
        removed = [n for n in self._pending if n not in written and not self.is_foreign(n)]
        hashes = {name: [digest(content)] for name, content in written.items()}
        both = {name: self._ledger.get(name, []) + new for name, new in hashes.items()}
        kept = {name: old for name, old in self._ledger.items() if name not in removed}
        staged: list[tuple[Path, Path]] = []
        with _uninterrupted(), ExitStack() as cleanup:
            # The ledger is written twice. The first lists both the old and the new hashes, so
            # that after a crash in between every file is still known to be ours.
            changes = [(LEDGER, encode({"files": self._ledger | both})), *written.items()]
            changes.append((LEDGER, encode({"files": dict(sorted((kept | hashes).items()))})))
            for name, content in changes:
                target = self.path / name
                target.parent.mkdir(parents=True, exist_ok=True)
                temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
                cleanup.callback(temporary.unlink, missing_ok=True)
                staged.append((temporary, target))
                with temporary.open("xb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            for edited in (self.path / name for name in self._aside):
                names = (f"{edited}.edited{number or ''}" for number in count())
                edited.rename(next(filterfalse(os.path.lexists, names)))
            for temporary, target in staged:
                temporary.replace(target)
            for name in set(removed) & set(self._ledger):
                (self.path / name).unlink(missing_ok=True)
                with suppress(OSError):  # rmdir fails at the first folder that is not empty
                    for parent in Path(name).parents[:-1]:
                        (self.path / parent).rmdir()
            self._ledger, self._pending, self._aside = kept | hashes, {}, set()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Delay Ctrl-C and the other stop signals until the block has ended."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Python runs signal handlers only in the main thread.
        return
    caught: list[int] = []
    handlers = {s: signal.signal(s, lambda number, _: caught.append(number)) for s in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
