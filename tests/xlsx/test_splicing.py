import random
import zlib

import pytest

from knn_excel.xlsx import splicing

START = b'<sheetView tabSelected="1"/>'


def edit(start):
    return start.replace(b' tabSelected="1"', b"")


def compressed(seed):
    """Return content in which later bytes copy the start, and one of many ways to compress it."""
    chance = random.Random(seed)
    lines = [b"<v>%d</v>" % chance.randrange(10**6) for _ in range(9000)]
    content = START + b"".join(line + START * (chance.random() < 0.01) for line in lines)
    compressor = zlib.compressobj(chance.randrange(10), wbits=-15, memLevel=chance.randint(5, 7))
    cut = chance.randrange(len(content))
    packed = compressor.compress(content[:cut]) + compressor.flush(zlib.Z_SYNC_FLUSH)
    return content, packed + compressor.compress(content[cut:]) + compressor.flush()


def test_a_splice_at_any_bit_gives_the_edited_content_and_its_checksum():
    bits = set()
    for seed in range(40):
        content, packed = compressed(seed)
        expected = edit(content[: splicing.START]) + content[splicing.START :]
        if new := splicing.spliced(memoryview(packed), zlib.crc32(content), len(content), edit):
            assert zlib.decompress(b"".join(new.pieces), -15) == expected
            assert (new.checksum, new.size) == (zlib.crc32(expected), len(expected))
            bits.add(splicing._seam(packed)[0] % 8)
    assert bits == set(range(8))


@pytest.mark.parametrize("packed", [b"", b"\x06" * 99, zlib.compress(START, wbits=-15)])
def test_a_small_or_broken_part_is_not_spliced(packed):
    assert splicing.spliced(memoryview(packed), 0, 0, edit) is None
