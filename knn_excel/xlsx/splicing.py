"""Changing the start of a large compressed part without compressing the rest of it again.

One attribute near the start of the user's sheet has to go, and a full sheet takes many seconds
to compress. A deflate stream (RFC 1951) is a series of blocks that look back 32 KB at most, so
the blocks that begin that far behind the change can stay as they are. Blocks begin at any bit,
and zlib does not say where, but it stops after one that is marked as the last.
"""

import zlib
from collections.abc import Callable
from typing import NamedTuple

from isal import isal_zlib

START = 2**14  # an edit may change this many bytes

_LOOK_BACK = 2**15
_SEARCHED = 2**19  # compressed bytes in which a seam is looked for
_MOST_BLOCKS = 32
_MOST_UNPACKED = 2**24
_ZEROS = memoryview(bytes(2**16))
_ALL_ONES = 0xFFFFFFFF

# Blocks that hold nothing, as bits in reading order. They move the seam to the right bit.
_EVEN_PADDING = "0" + "10" + "0000000"  # not the last, fixed codes, end of block
_ODD_PADDING = (
    ("0" + "01" + "00000" + "10000" + "1111")  # own codes: 257 literals, 2 distances, 19 lengths
    + ("000" * 2 + "100" + "000" * 14 + "100" + "000")  # one bit each for "zeros" and "length 1"
    + ("0" + "1" + "1111111" + "1" + "0101011" + "0" + "00")  # lengths: 1, 255 zeros, 1; 1, 1
    + "1"  # end of block
)


class Packed(NamedTuple):
    """A compressed part, with the CRC-32 and the size of its content."""

    pieces: list[bytes | memoryview]
    checksum: int
    size: int


def spliced(
    packed: memoryview, checksum: int, size: int, edit: Callable[[bytes], bytes]
) -> Packed | None:
    """Return the part with edit(start) for its START, or None if it has no seam, being small."""
    front = bytes(packed[:_SEARCHED])
    if not (seam := _seam(front)):
        return None
    bit, old = seam
    new = edit(old[:START]) + old[START:]
    at, used = divmod(bit, 8)
    pieces = [deflated(new), _padding(used, front[at])]
    # The new stream must read on across the seam as the old one does.
    behind = _inflated(front)[0][len(old) :][:_LOOK_BACK]
    if not behind or not _inflated(b"".join([*pieces, front[at + 1 :]]))[0].startswith(
        new + behind
    ):
        return None
    rest = size - len(old)
    change = _carried(zlib.crc32(old) ^ zlib.crc32(new), rest)
    return Packed([*pieces, packed[at + 1 :]], checksum ^ change, len(new) + rest)


def deflated(chunk: bytes) -> bytes:
    """Compress fast into blocks that end on a whole byte, so that others can follow."""
    compressor = isal_zlib.compressobj(2, wbits=-zlib.MAX_WBITS)  # four times as fast as zlib
    return compressor.compress(chunk) + compressor.flush(isal_zlib.Z_SYNC_FLUSH)


def _seam(front: bytes) -> tuple[int, bytes] | None:
    """Return the first bit of a block that cannot see the start, and the content before it."""
    bit = 0
    for _ in range(_MOST_BLOCKS):
        if bit >= 8 * len(front) or front[bit // 8] >> bit % 8 & 1:  # the last block
            return None
        ending = _flipped(front, bit)
        content, length = whole = _inflated(ending)
        if not length:
            return None
        # Flipping a bit behind the block's end changes nothing.
        bit, ending = 8 * length, ending[:length]
        while _inflated(_flipped(ending, bit - 1)) == whole:
            bit -= 1
        if len(content) >= START + _LOOK_BACK:
            return (bit, content) if bit < 8 * len(front) else None
    return None


def _inflated(packed: bytes) -> tuple[bytes, int]:
    """Return the content, and the stream's length in bytes or 0 if it does not end."""
    reader = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        content = reader.decompress(packed, _MOST_UNPACKED)
    except zlib.error:
        return b"", 0
    return content, (len(packed) - len(reader.unused_data)) * reader.eof


def _flipped(data: bytes, bit: int) -> bytes:
    at = bit // 8
    return data[:at] + bytes([data[at] ^ 1 << bit % 8]) + data[at + 1 :]


def _padding(used: int, shared_byte: int) -> bytes:
    """Return empty blocks that end `used` bits into a byte, and the rest of that byte."""
    bits = _ODD_PADDING * (used % 2)
    while len(bits) % 8 != used:
        bits += _EVEN_PADDING
    bits += f"{shared_byte:08b}"[::-1][used:]
    return int(bits[::-1], 2).to_bytes(len(bits) // 8, "little")


def _carried(difference: int, length: int) -> int:
    """Return how two CRC-32 checksums differ after the same further bytes. It is linear."""
    register = difference ^ _ALL_ONES
    for done in range(0, length, len(_ZEROS)):
        register = isal_zlib.crc32(_ZEROS[: length - done], register)
    return register ^ _ALL_ONES
