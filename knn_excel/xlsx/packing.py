"""Writing a zip in which some entries are copied still compressed, which zipfile cannot do."""

from collections.abc import Iterable
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from isal import isal_zlib

from knn_excel.xlsx.splicing import Packed, deflated

_LAST_BLOCK = b"\x03\x00"  # an empty final block, which ends a deflate stream


def copy_entry(archive: ZipFile, original: ZipInfo, content: Packed) -> None:
    entry = ZipInfo(original.filename, original.date_time)
    entry.compress_type = original.compress_type
    entry.CRC, entry.file_size = content.checksum, content.size
    _append(archive, entry, content.pieces)


def add_entry(archive: ZipFile, name: str, chunks: Iterable[bytes]) -> None:
    entry = ZipInfo(name)
    entry.compress_type, entry.CRC = ZIP_DEFLATED, 0
    packed: list[bytes | memoryview] = []
    for chunk in chunks:
        entry.CRC = isal_zlib.crc32(chunk, entry.CRC)
        entry.file_size += len(chunk)
        packed.append(deflated(chunk))
    _append(archive, entry, [*packed, _LAST_BLOCK])


def _append(archive: ZipFile, entry: ZipInfo, packed: list[bytes | memoryview]) -> None:
    assert archive.fp
    entry.compress_size = sum(map(len, packed))
    entry.external_attr = 0o644 << 16
    entry.header_offset = archive.fp.tell()
    archive.fp.writelines([entry.FileHeader(), *packed])
    archive.filelist.append(entry)
    archive.start_dir = archive.fp.tell()
