"""Where a snapshot is written: beside its place, and moved there only once it is whole."""

import io
import os
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from diagnoser.errors import UsageError

AddFile = Callable[[str, bytes], None]


def check_destination(path: Path) -> None:
    if path.name.lower().endswith((".zip", ".tar", ".json", ".yaml", ".yml")):
        raise UsageError(f"cannot write the snapshot {path}: name a folder, or a file that ends in .tar.gz")
    is_empty_folder = not _is_archive(path) and os.access(path, os.R_OK) and path.is_dir() and not any(path.iterdir())
    if os.path.lexists(path) and not is_empty_folder:
        raise UsageError(f"{path} already exists; remove it, or choose another name")


@contextmanager
def destination(path: Path) -> Iterator[AddFile]:
    """Only its owner can read the result: redacted or not, it describes a cluster."""
    check_destination(path)
    try:
        place = path.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".diagnoser-", dir=place.parent) as staging:
            staged = Path(staging, "snapshot")
            with _archive(staged) if _is_archive(path) else _folder(staged) as add_file:
                yield add_file
            check_destination(path)
            staged.rename(place)
    except OSError as error:
        raise UsageError(f"cannot write the snapshot {path}: {error.strerror or error}") from None


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".tar.gz", ".tgz"))


@contextmanager
def _folder(root: Path) -> Iterator[AddFile]:
    def add_file(name: str, content: bytes) -> None:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)

    root.mkdir(mode=0o700)
    yield add_file


@contextmanager
def _archive(path: Path) -> Iterator[AddFile]:
    path.touch(mode=0o600)
    with path.open("wb") as file, archive_in(file) as add_file:
        yield add_file


@contextmanager
def archive_in(file: BinaryIO) -> Iterator[AddFile]:
    def add_file(name: str, content: bytes) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mtime = len(content), int(time.time())
        archive.addfile(member, io.BytesIO(content))

    with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
        yield add_file
