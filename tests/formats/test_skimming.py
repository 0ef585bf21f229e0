"""The quick walk through a DICOM header finds what pydicom does, or leaves the file to it."""

import numpy as np
import pytest
from pydicom import Dataset, datadict, uid

from hepascope.formats.dicom import parsing, tags
from hepascope.formats.dicom.elements import ELEMENTS, plain_value
from hepascope.formats.scan import ScanError
from scan_files import dataset, opened, region, speckle, written

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")


def nested(syntax, undefined):
    """A file with an icon, whose size and pixels are not the scan's, and a patient id that is not ASCII."""
    icon = Dataset()
    icon.Rows = icon.Columns = 2
    icon.add_new("PixelData", "OB", bytes(4))
    icon.SequenceOfUltrasoundRegions = [region(0, 0, 1, 1, 0.4)]
    made = dataset(speckle(33, 48), SpecificCharacterSet="ISO_IR 192", PatientID="Ж7", IconImageSequence=[icon])
    made.SequenceOfUltrasoundRegions = [region(0, 0, 9, 9, 0.01), region(10, 0, 47, 32)]
    made.file_meta.TransferSyntaxUID = syntax
    for element in made.iterall():
        if element.VR == "SQ":
            element.is_undefined_length = "sequences" in undefined
            for item in element.value:
                item.is_undefined_length_sequence_item = "items" in undefined
    return written(made)


def outcome(data):
    try:
        scan = opened(data)
        return scan.info, scan.identity, scan.frame(0).tobytes()
    except ScanError as error:
        return str(error)


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("undefined", ["", "sequences", "sequences and items"])
def test_a_regular_header_needs_no_parser(syntax, undefined, monkeypatch):
    monkeypatch.delattr(parsing, "read_dataset")
    scan = opened(nested(syntax, undefined))
    assert np.array_equal(scan.frame(0), speckle(33, 48))
    assert (scan.identity.patient_id, len(scan.info.regions)) == ("Ж7", 2)
    assert scan.info.mm_per_pixel == pytest.approx((0.3, 0.3))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_a_damaged_header_ends_as_it_does_with_pydicom_alone(syntax, monkeypatch):
    data = nested(syntax, "sequences and items")
    places = range(132, len(data) - 33 * 48, 3)
    files = [data[:at] for at in places] + [data[:at] + b"\x7f" + data[at + 1 :] for at in places]
    skimmed = list(map(outcome, files))
    for name in ("skim", "skim_items", "plain_value"):
        monkeypatch.setattr(tags, name, lambda *_, **__: None)
    tags._convert.cache_clear()
    assert skimmed == list(map(outcome, files))


def test_tags_and_vrs_are_those_of_the_standard():
    assert {name: (datadict.tag_for_keyword(name), datadict.dictionary_VR(name)) for name in ELEMENTS} == ELEMENTS


@pytest.mark.parametrize(
    "keyword", ["Rows", "Modality", "PatientID", "StudyDate", "SOPClassUID", "CineRate", "FrameTime"]
)
def test_a_plain_value_is_what_pydicom_reads(keyword):
    tag, vr = ELEMENTS[keyword]
    texts = [b"12", b"012 ", b" 12", b"1.2\0", b"a  b ", b"a\\b", b"1\t", b"-1", b"\xe9 ", b"a\0b", b"  "]
    plain = {text: value for text in texts if (value := plain_value(vr, text)) is not None}
    assert plain and plain == {text: parsing.convert(tag, (vr, text, False, True)).value for text in plain}
