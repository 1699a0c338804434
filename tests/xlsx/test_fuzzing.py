"""Damaged hosts give a workbook or a reason, never a crash.

For a longer run: KNN_FUZZ_ROUNDS=20000 pytest tests/xlsx/test_fuzzing.py
"""

import os
import random
import re
from collections import Counter
from io import BytesIO
from xml.parsers import expat

from knn_excel.errors import KnnError
from knn_excel.xlsx.markup import Damaged
from tests.support.books import grafted, repacked, sample_sheets, shop
from tests.support.validity import parts
from tests.xlsx.test_beside import as_table, blocks
from tests.xlsx.test_graft import with_styles_and_a_chart

ROUNDS = int(os.environ.get("KNN_FUZZ_ROUNDS", "400"))
VALUES = (
    b"",
    b"0",
    b"-1",
    b"1",
    b"99999999999",
    b"x",
    b"A1",
    b"XFD1048576",
    b"A:A",
    b"../..",
    b"rId1",
)
SCRAPS = (
    b"<",
    b">",
    b'"',
    b"&",
    b"<!--",
    b"]]>",
    b"<row>",
    b"<c/>",
    b"\xff",
    b"\0",
    b"<a><a/></a>",
)
TARGETS = (
    rb'(?<==")[^"]*',
    rb'\s[\w:]+="[^"]*"',
    rb"<[^<>]*/>",
    rb"<(\w+)\b[^<>]*>.*?</\1>",
    rb"(?<=>)[^<]+",
    rb"<[^<>]*>",
)


def hosts():
    def filtered(workbook, sheet):
        with_styles_and_a_chart(workbook, sheet)
        sheet.autofilter("A1:C9")
        sheet.set_column("A:F", 12)
        sheet.merge_range("H1:I2", "", workbook.add_format())

    fresh = [shop(BytesIO(), more=more) for more in (filtered, as_table)]
    roles = ("KNN Compare", "KNN Summary")
    used = [grafted(h, None, lambda d: sample_sheets(d, roles=roles), blocks()) for h in fresh]
    return [*fresh, *used]


def mutated(data, chance):
    at = chance.randrange(len(data) + 1)
    # Searching from anywhere finds inner elements too.
    found = re.compile(chance.choice(TARGETS)).search(data, at)
    if not found or chance.random() < 0.1:
        return data[:at] + chance.choice(SCRAPS) + data[at + chance.choice((0, 1, 40, 10**6)) :]
    others = re.findall(rb'="([^"]*)"', data) or VALUES
    new = chance.choice((b"", found[0] * 2, chance.choice(VALUES), chance.choice(others)))
    return data[: found.start()] + new + data[found.end() :]


def damaged(host, chance):
    if chance.random() < 0.1:
        data = bytearray(host.getvalue())
        data[-chance.randrange(1, chance.choice((1200, len(data))))] = chance.randrange(256)
        return BytesIO(data), False
    content, changes = parts(host), {}
    edited = [name for name in content if not re.search("theme|docProps|charts/", name)]
    for name in chance.choices(edited, k=chance.randint(1, 3)):
        changes[name] = None if chance.random() < 0.05 else mutated(content[name], chance)
    sound = all(map(is_xml, filter(None, changes.values())))
    return repacked(host, BytesIO(), changes), sound


def is_xml(data):
    try:
        expat.ParserCreate().Parse(data, True)
    except expat.ExpatError, LookupError:
        return False
    return True


def test_damage_never_crashes_the_graft_and_sound_xml_stays_sound():
    outcomes, originals = Counter(), hosts()
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        host, sound = damaged(chance.choice(originals), chance)
        try:
            output = grafted(host, blocks=blocks() if seed % 3 else None)
        except Damaged, KnnError:
            outcomes["refused"] += 1
            continue
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
        outcomes["saved"] += 1
        if sound:
            assert all(is_xml(data) for data in parts(output).values() if data), f"seed {seed}"
    assert min(outcomes["saved"], outcomes["refused"]) > ROUNDS / 10
