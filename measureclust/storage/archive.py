"""From a record to a file and back: a zip archive of a JSON manifest and ``.npy`` members."""

import errno
import json
import math
import os
import re
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._core.arrays import Array, CellArray
from .._core.caches import cached_property
from .._core.errors import InvalidInput, Undecided
from .reading import Node
from .writing import MANTISSAS, Record, Unstorable

FORMAT, VERSION, MANIFEST = "measureclust", 2, "manifest.json"
#: Members pass through in pieces of this many bytes, which stay in the processor's cache.
PIECE = 2**19
_TRIAL_BYTES = 2**13
# Deflating is as fast as a disk only for data that shrinks by at least this factor.
_LEAST_GAIN = 16
_HEADER = re.compile(
    rb"\{'descr': '([<>|](?:b1|[iu][1248]|f[248]))', 'fortran_order': False, "
    rb"'shape': \(((?:\d{1,18},? ?){1,32})\), \} *\n"
)
# No deflated data grows by more.
_MOST_INFLATION = 1032
# What zipfile and json raise for bytes that are not theirs.
_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, struct.error, EOFError, KeyError),
    *(OSError, OverflowError, RuntimeError, ValueError),
)


@contextmanager
def opened(path: Path) -> Iterator[Node]:
    """The record of a file. Whatever is refused while it is read counts as damage."""
    with open(path, "rb") as file:
        try:
            archive = _Archive(zipfile.ZipFile(file), os.fstat(file.fileno()).st_size)
        except _UNREADABLE as error:
            raise InvalidInput(
                f"{path} was not written by measureclust.save, or is damaged: {error}"
            ) from error
        version = archive.root.value.get("version")
        if type(version) is int and version > VERSION:
            raise InvalidInput(
                f"{path} has format version {version}, and this release reads up to version "
                f"{VERSION}; upgrade to a newer measureclust"
            )
        try:
            archive.root["version"].integer(1, VERSION)
            archive.root.require(
                type(archive.root["expressions"].value) is list, "list expressions"
            )
            yield archive.root
        except (InvalidInput, Undecided) as error:
            raise InvalidInput(f"{path} is damaged: {error}") from error


class _Archive:
    def __init__(self, members: zipfile.ZipFile, size: int) -> None:
        self._members = members
        for info in members.infolist():
            most = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: _MOST_INFLATION}
            if info.file_size > most.get(info.compress_type, -1) * min(info.compress_size, size):
                raise InvalidInput(f"its member {info.filename!r} cannot be unpacked")
        self.root = Node(json.loads(members.read(MANIFEST)), "", self)
        self.root["format"].text(FORMAT)

    @cached_property
    def expressions(self) -> list[Any]:
        from .expressions import read_table

        return read_table(self.root["expressions"])

    def is_real_constant(self, expr: object) -> bool:
        from .expressions import is_real_constant

        return is_real_constant(expr)

    def array(self, name: str) -> Array:
        try:
            return self._unpacked(name)
        except _UNREADABLE as error:
            raise InvalidInput(f"the member {name!r} cannot be read: {error}") from error

    def _unpacked(self, name: str) -> Array:
        """A member, in this machine's byte order. Its size is checked before memory is taken."""
        with self._members.open(name) as member:
            magic, length = struct.unpack("<8sH", member.read(10))
            header = _HEADER.fullmatch(member.read(length))
            if magic != b"\x93NUMPY\x01\x00" or not header:
                raise ValueError("it is not an array of real numbers")
            dtype, shape = (
                np.dtype(header[1].decode()),
                tuple(map(int, header[2].replace(b",", b" ").split())),
            )
            size = math.prod(shape) * dtype.itemsize
            if 10 + length + size != self._members.getinfo(name).file_size:
                raise ValueError(f"its length does not fit the shape {shape}")
            data = np.empty(size, np.uint8)
            for start in range(0, size, PIECE):
                data.data[start : start + PIECE] = member.read(PIECE)
        if dtype.kind == "b" and data.max(initial=0) > 1:
            raise ValueError("its booleans are not 0 and 1")
        return data.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def write(path: Path, record: Record, check: Callable[[Path], object] | None) -> None:
    """Write a record to a draft, which takes the place of ``path`` unless ``check`` raises."""
    parts = _Parts()
    manifest = parts.manifest({"format": FORMAT, "version": VERSION, **record})
    target = Path(os.path.realpath(path))
    mode = _mode_to_keep(target)
    prefix = f".measureclust-{zlib.crc32(os.fsencode(target.name)):08x}-"
    try:
        while True:
            draft = target.with_name(prefix + os.urandom(8).hex())
            file = open(draft, "xb")  # noqa: SIM115 (A missing folder is an error.)
            try:
                with file:
                    if mode is not None:
                        draft.chmod(mode)
                    _write_archive(file, manifest, parts.arrays)
                if check:
                    check(draft)
                return os.replace(draft, target)
            except FileNotFoundError as error:
                # Another save of this path has ended, and took the draft for a leftover.
                if error.filename != str(draft):
                    raise
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        # A process that was killed could not remove its own draft.
        for leftover in target.parent.glob(prefix + "*"):
            with suppress(OSError):
                leftover.unlink()


def _write_archive(file: IO[bytes], manifest: bytes, arrays: list[CellArray]) -> None:
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        archive.compression = zipfile.ZIP_DEFLATED
        with archive.open(MANIFEST, "w", force_zip64=True) as member:
            member.write(manifest)
        for index, array in enumerate(arrays):
            _write_array(archive, f"{index}.npy", array)
    file.flush()
    os.fsync(file.fileno())


def _mode_to_keep(target: Path) -> int | None:
    """The permissions of the old file, if there is one. Renaming alone would not respect them."""
    if not target.exists():
        return None
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
    if not target.is_file():
        raise InvalidInput(f"path must name an ordinary file, which {target} is not")
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))
    return stat.S_IMODE(target.stat().st_mode)


class _Parts:
    """Takes the arrays and expressions out of a record, and leaves references to them."""

    def __init__(self) -> None:
        self.arrays: list[CellArray] = []
        self._table: list[Any] = []

    def manifest(self, record: Record) -> bytes:
        # The table comes last, and has been filled when the encoder reaches it.
        whole = {**record, "expressions": self._table}
        text = json.dumps(whole, default=self._reference, allow_nan=False, separators=(",", ":"))
        return text.encode()

    @cached_property
    def _expressions(self) -> Any:
        from .expressions import Table

        return Table(self._table)

    def _reference(self, value: Any) -> Record:
        if not hasattr(value, "dtype"):
            return {"expression": self._expressions.add(value)}
        if value.dtype.kind not in "biuf":
            raise Unstorable(f"an array of {value.dtype} cannot be saved")
        if value.dtype.itemsize > 8:
            return _long_doubles(np.asarray(value))
        self.arrays.append(value)
        return {"array": f"{len(self.arrays) - 1}.npy"}


def _long_doubles(values: Array) -> Record:
    """Their bytes would mean other numbers on another processor."""
    rest, exponents = np.frexp(values)
    mantissas = np.empty((MANTISSAS, *values.shape))
    for mantissa in mantissas:
        mantissa[...] = rest
        rest = np.subtract(rest, mantissa, out=np.zeros_like(rest), where=np.isfinite(rest))
    return {"mantissas": mantissas, "exponents": exponents.astype(np.int16)}


def _write_array(archive: zipfile.ZipFile, name: str, array: CellArray) -> None:
    dtype = array.dtype.newbyteorder("<")
    slabs = (np.ascontiguousarray(slab, dtype).reshape(-1).view(np.uint8) for slab in _slabs(array))
    slab: Array | None = next(slabs)
    assert slab is not None
    archive.compression = zipfile.ZIP_DEFLATED if _shrinks(slab) else zipfile.ZIP_STORED
    member: IO[bytes]
    with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
        header = {"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, array.shape))}
        np.lib.format.write_array_header_1_0(member, header)
        while slab is not None:
            for start in range(0, len(slab), PIECE):
                member.write(slab[start : start + PIECE].data)
            slab = next(slabs, None)


def _slabs(array: CellArray) -> Iterator[Array]:
    """The array along its first axis. Of a Dask array, one layer of chunks at a time."""
    start = 0
    for length in getattr(array, "chunks", [[len(array)]])[0]:
        slab = np.asarray(array[start : start + length])
        if not np.can_cast(slab.dtype, array.dtype):
            raise Unstorable(f"the array declares the type {array.dtype}, but holds {slab.dtype}")
        yield slab
        start += length


def _shrinks(data: Array) -> bool:
    """Whether deflating pays, judging by a few stretches."""
    starts = np.linspace(0, len(data), 9).astype(int)[:-1] // 8 * 8
    trial = b"".join(data[start : start + _TRIAL_BYTES].tobytes() for start in starts)
    return len(data) <= PIECE // 8 or _LEAST_GAIN * len(zlib.compress(trial, 1)) < len(trial)
