import io

import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Link, Text
from pypdf.generic import (
    ArrayObject,
    DictionaryObject,
    NameObject,
    NumberObject,
    StreamObject,
    TextStringObject,
)

from assessment.anonymization.base import UploadLimits, UploadRejectedError
from assessment.anonymization.uploads import anonymize_upload
from courses.utils.stored_messages import render_message
from tests.assessment.anonymization.samples import (
    AUTHOR_NAME,
    find_name_locations,
    make_color_profile,
    make_image,
    save_to_bytes,
)


def make_pdf_writer():
    image = Image.open(io.BytesIO(make_image("JPEG")))
    writer = PdfWriter(clone_from=io.BytesIO(save_to_bytes(image.save, format="PDF", author=AUTHOR_NAME)))
    embedded = writer.pages[0]["/Resources"]["/XObject"]["/image"]
    StreamObject.set_data(embedded, make_image("JPEG"))
    embedded[NameObject("/PTEX.FileName")] = TextStringObject(f"/home/{AUTHOR_NAME}/plot.pdf")

    page, content_stream = writer.add_blank_page(200, 200), StreamObject()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = {NameObject("/AA"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
    content_stream.set_data(b"BT /AA 12 Tf 20 100 Td (My findings) Tj ET")
    page.replace_contents(content_stream.flate_encode())

    comment = Text(rect=(0, 0, 9, 9), text="See above", title_bar=AUTHOR_NAME)
    links = [
        Link(rect=(0, 0, 9, 9), url=url)
        for url in (f"file:///C:/Users/{AUTHOR_NAME}/a", "https://example.org/")
    ]
    for annotation in comment, *links:
        writer.add_annotation(1, annotation)
    writer.add_outline_item(title="Findings", page_number=1)
    writer.xmp_metadata = f"<x:xmpmeta xmlns:x='adobe:ns:meta/'>{AUTHOR_NAME}</x:xmpmeta>".encode()
    writer.add_attachment(f"{AUTHOR_NAME}.txt", AUTHOR_NAME.encode())
    script = {
        NameObject("/S"): NameObject("/JavaScript"),
        NameObject("/JS"): TextStringObject(f"say('{AUTHOR_NAME}')"),
    }
    writer.root_object[NameObject("/OpenAction")] = DictionaryObject(script)
    page.annotations[0].get_object()[NameObject("/A")] = DictionaryObject(script)
    return writer


def assert_anonymous_and_intact(data):
    result = anonymize_upload(data, name="report.docx")
    assert (result.extension, result.kind) == (".pdf", "pdf")
    assert find_name_locations(result.data) == []
    assert b"JavaScript" not in result.data
    reader = PdfReader(io.BytesIO(result.data), strict=True)
    assert reader.metadata is None
    assert reader.pages[0].images[0].image.size == (60, 40)
    assert reader.pages[1].extract_text() == "My findings"
    assert "/AA" in reader.pages[1]["/Resources"]["/Font"]
    assert reader.get_destination_page_number(reader.outline[0]) == 1
    comment, _, link = (annotation.get_object() for annotation in reader.pages[1].annotations)
    assert (comment["/Contents"], link["/A"]["/URI"]) == ("See above", "https://example.org/")
    assert any("Attached files" in render_message(note) for note in result.notes)


def test_no_name_is_left_in_the_bytes():
    original = save_to_bytes(make_pdf_writer().write)
    assert original.count(AUTHOR_NAME.encode()) >= 9
    assert_anonymous_and_intact(original)


def test_earlier_revisions_are_removed():
    writer = PdfWriter(io.BytesIO(save_to_bytes(make_pdf_writer().write)), incremental=True)
    writer.add_metadata({"/Author": "Nobody"})
    assert_anonymous_and_intact(save_to_bytes(writer.write))


def test_a_pdf_that_opens_without_a_password_is_accepted():
    writer = make_pdf_writer()
    writer.encrypt("", "owner", algorithm="AES-128")
    assert_anonymous_and_intact(save_to_bytes(writer.write))


def test_a_password_is_refused():
    writer = make_pdf_writer()
    writer.encrypt("secret", algorithm="AES-256")
    with pytest.raises(UploadRejectedError, match="password"):
        anonymize_upload(save_to_bytes(writer.write), name="report.pdf")


@pytest.mark.parametrize("limits", [UploadLimits(max_page_count=1), UploadLimits(max_pdf_object_count=5)])
def test_pdf_over_a_limit_is_rejected(limits):
    with pytest.raises(UploadRejectedError, match="limit"):
        anonymize_upload(save_to_bytes(make_pdf_writer().write), name="report.pdf", limits=limits)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Essay by Zoë Lee", "Essay by Author"),
        ("lee_zoë_final.pdf", "Author_final.pdf"),
        ("20231234 report", "Author report"),
        ("Zo Lee-Smith", "Author"),
        (r"C:\Users\zl99\essay.pdf", r"C:\Users\user\essay.pdf"),
        ("General Lee", "General Lee"),
    ],
)
def test_bookmark_loses_the_name_of_the_author(title, expected):
    writer = make_pdf_writer()
    writer.add_metadata({"/Author": "Zo Lee-Smith"})
    writer.add_outline_item(title=title, page_number=0)
    result = anonymize_upload(
        save_to_bytes(writer.write), name="report", identifiers=["Zoë M. Lee", "20231234", ""]
    )
    assert [item.title for item in PdfReader(io.BytesIO(result.data)).outline] == ["Findings", expected]
    assert result.identifying_strings == ()


def test_name_on_a_page_or_in_a_comment_is_reported():
    result = anonymize_upload(
        save_to_bytes(make_pdf_writer().write), name="report", identifiers=["My Findings", "See Above"]
    )
    assert result.identifying_strings == ("My findings", "See above")
    assert not any("searched" in render_message(note) for note in result.notes)


def test_exhausted_extraction_budget_is_noted():
    limits = UploadLimits(text_extraction_cpu_seconds=0)
    result = anonymize_upload(save_to_bytes(make_pdf_writer().write), name="report", limits=limits)
    assert any("Not all of its text could be searched" in render_message(note) for note in result.notes)


def test_color_profile_loses_its_name():
    writer, profile = make_pdf_writer(), StreamObject()
    profile[NameObject("/N")] = NumberObject(3)
    profile.set_data(make_color_profile())
    image = writer.pages[0]["/Resources"]["/XObject"]["/image"]
    reference = writer._add_object(profile.flate_encode())
    image[NameObject("/ColorSpace")] = ArrayObject([NameObject("/ICCBased"), reference])
    reader = PdfReader(io.BytesIO(anonymize_upload(save_to_bytes(writer.write), name="report").data))
    anonymized = reader.pages[0]["/Resources"]["/XObject"]["/image"]["/ColorSpace"][1].get_object().get_data()
    assert b"rTRC" in anonymized and find_name_locations(anonymized) == []


def test_long_array_is_copied_up_to_the_limit():
    writer = make_pdf_writer()
    writer.pages[0][NameObject("/Numbers")] = ArrayObject([NumberObject(7)] * 100_001)
    original = save_to_bytes(writer.write)
    assert b" 7" * 100_001 in anonymize_upload(original, name="report").data
    with pytest.raises(UploadRejectedError, match="more parts than the limit"):
        anonymize_upload(original, name="report", limits=UploadLimits(max_pdf_array_length=1_000))
