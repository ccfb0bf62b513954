"""Reads the members of archives in place. Nothing is extracted, so no path can escape."""

import bz2
import gzip
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Self, cast

Member = tuple[str, IO[bytes] | str]
"""A name, and the content or why it is left out. A compressed stream's one member has no name."""

DAMAGE = (OSError, EOFError, ValueError, NotImplementedError, RecursionError, OverflowError)
DAMAGE += (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)  # type: ignore[assignment]
_MAX_HEADER_BYTES = 1024 * 1024
_HEADERS = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)


def members(head: bytes, stream: IO[bytes]) -> Iterator[Member] | None:
    """None if this is no archive. Content decides, never the name."""
    if head[257:262] == b"ustar":
        return _tar(stream)
    if head.startswith(b"PK\x03\x04"):
        return _zip(stream)
    for magic, opener in ((rb"\x1f\x8b", gzip), (rb"BZh[1-9]1AY", bz2), (rb"\xfd7zXZ", lzma)):
        if re.match(magic, head):
            return iter([("", cast(IO[bytes], opener.open(stream)))])
    return None


class _Header(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        header = super().frombuf(buf, encoding, errors)
        # tarfile would read an extended header into memory whole.
        if header.size < 0 or (header.type in _HEADERS and header.size > _MAX_HEADER_BYTES):
            raise tarfile.ReadError(f"a header claims {header.size:,} bytes")
        return header


def _tar(stream: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_Header) as archive:
        for member in archive:
            if member.isfile() and not member.issparse():
                yield member.name, cast(IO[bytes], archive.extractfile(member))
            else:
                yield member.name, "" if member.isdir() else "is not a regular file"


def _zip(stream: IO[bytes]) -> Iterator[Member]:
    with tempfile.TemporaryFile() as copy:  # its index is at the end, and a stream cannot seek
        shutil.copyfileobj(stream, copy)
        with zipfile.ZipFile(copy) as archive:
            for member in archive.infolist():
                if member.flag_bits & 1:
                    yield member.filename, "is encrypted"
                elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    # zipfile inflates the other methods without a bound.
                    yield member.filename, "is compressed by another method than deflate"
                else:
                    with archive.open(member) as content:
                        yield member.filename, content
