from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_excel.xlsx.markup import Damaged, Document, element, excel_escape, excel_unescape

ODD = b"""<?xml version='1.0'?><!-- <x:b/> --><x:a xmlns:x="n" k = 'a>b' z=" k='1'"
 ><x:b/><![CDATA[<x:c/>]]><x:d><x:e /></x:d ></x:a>"""


def test_a_document_without_edits_keeps_its_bytes():
    assert bytes(Document(ODD)) == ODD


def test_an_edit_changes_only_its_own_place_and_takes_the_prefix():
    document = Document(ODD)
    document.set(document.root, k='"new"')
    document.append(document.root.find("b"), "<f/>")
    document.insert(document.root, "<c/>", after=("b",))
    expected = ODD.replace(b" k = 'a>b'", b' k="&quot;new&quot;"')
    assert bytes(document) == expected.replace(b"<x:b/><!", b"<x:b><x:f/></x:b><x:c/><!")


def test_a_removal_takes_the_edits_inside_it_along():
    document = Document(b"<a><b><c/></b></a>")
    inner = document.root.find("b")
    document.set(inner, k=1)
    document.append(inner.find("c"), "<d/>")
    document.remove(inner)
    document.insert(document.root, "<e/>", after=())
    assert bytes(document) == b"<a><e/></a>"


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1"])
def test_other_encodings_come_out_as_utf8(encoding):
    document = Document(f'<?xml version="1.0" encoding="{encoding}"?><a k="é"/>'.encode(encoding))
    document.append(document.root, "<b/>")
    assert ElementTree.fromstring(bytes(document)).get("k") == "é"


@pytest.mark.parametrize("entity", ['"ha"', 'SYSTEM "secret.txt"'])
def test_entities_are_refused_and_never_expanded(entity):
    with pytest.raises(Damaged, match="document type"):
        Document(f"<!DOCTYPE a [<!ENTITY e {entity}>]><a>&e;</a>".encode())


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(
        st.sampled_from(["_x0041_", "_x", "0041", "_", "\r", '"<&'])
        | st.text("aé\n\t\x00\x1f\uffff😀", max_size=3)
    )
)
def test_any_text_survives_as_an_attribute(pieces):
    text = "".join(pieces)
    stored = ElementTree.fromstring(element("a", k=excel_escape(text))).get("k")
    assert excel_unescape(stored) == text
