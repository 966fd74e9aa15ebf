import io

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from odf import dc, meta, office, opendocument, table, teletype, text
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from assessment.anonymization.base import UploadLimits, UploadRejectedError
from assessment.anonymization.uploads import anonymize_upload
from courses.utils.stored_messages import render_message
from tests.assessment.anonymization.samples import (
    AUTHOR_NAME,
    build_zip,
    find_name_locations,
    make_image,
    read_zip_entries,
    save_to_bytes,
)


def anonymize_and_verify(data, extension):
    result = anonymize_upload(data, name="report.pdf")
    assert find_name_locations(data)
    assert find_name_locations(result.data) == []
    assert (result.extension, result.kind) == (extension, "download")
    return io.BytesIO(result.data)


def make_workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.set_properties({"author": AUTHOR_NAME, "company": AUTHOR_NAME})
        book.set_custom_property("Owner", AUTHOR_NAME)
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Sum", 2, "=B1*2"])
        sheet.write_comment("A1", f"{AUTHOR_NAME}:\nCheck this", {"author": AUTHOR_NAME})
        sheet.add_table("A3:B5", {"name": "Results"})
    path = f'<absPath xmlns="urn:x15ac" url="C:\\Users\\{AUTHOR_NAME}\\"/><bookViews>'.encode()
    contents = read_zip_entries(file.getvalue())
    contents["xl/workbook.xml"] = contents["xl/workbook.xml"].replace(b"<bookViews>", path)
    return build_zip(contents)


def test_docx_loses_names_and_keeps_content():
    document = docx.Document()
    document.core_properties.author = document.core_properties.last_modified_by = AUTHOR_NAME
    paragraph = document.add_paragraph("My findings")
    document.add_comment(paragraph.runs, text="Unclear", author=AUTHOR_NAME, initials=AUTHOR_NAME)
    for kind in "JPEG", "TIFF":
        shape = document.add_picture(io.BytesIO(make_image(kind)))
        shape._inline.docPr.set("descr", f"C:\\Users\\{AUTHOR_NAME}\\Desktop\\plot")
    document.part.relate_to(
        f"file:///Users/{AUTHOR_NAME}/Normal.dotm", "urn:rel/attachedTemplate", is_external=True
    )
    contents = read_zip_entries(save_to_bytes(document.save))
    insertion = (
        f'<w:p><w:ins w:id="9" w:author="{AUTHOR_NAME}"><w:r><w:t>Added</w:t></w:r></w:ins></w:p><w:sectPr'
    )
    contents["word/document.xml"] = contents["word/document.xml"].replace(b"<w:sectPr", insertion.encode())
    contents["word/people.xml"] = f'<people xmlns="urn:w15"><person author="{AUTHOR_NAME}"/></people>'
    contents["customXml/item2.xml"] = f"<properties><DisplayName>{AUTHOR_NAME}</DisplayName></properties>"

    file = anonymize_and_verify(build_zip(contents), ".docx")
    result = docx.Document(file)
    assert result.paragraphs[0].text == "My findings"
    assert [comment.text for comment in result.comments] == ["Unclear"]
    assert len(result.inline_shapes) == 2
    assert b"Added" in read_zip_entries(file.getvalue())["word/document.xml"]


def test_xlsx_loses_names_and_keeps_content():
    sheet = openpyxl.load_workbook(anonymize_and_verify(make_workbook(), ".xlsx")).active
    assert [cell.value for cell in sheet[1]] == ["Sum", 2, "=B1*2"]
    assert sheet["A1"].comment.text == "Author:\nCheck this"
    assert sheet.tables["Results"].displayName == "Results"


def test_powerpoint_and_the_workbook_behind_its_chart():
    slides, chart_data = pptx.Presentation(), CategoryChartData()
    slides.core_properties.author = AUTHOR_NAME
    slide = slides.slides.add_slide(slides.slide_layouts[0])
    slide.shapes.title.text = "My findings"
    chart_data.categories = ["a"]
    chart_data.add_series("b", [1])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, chart_data).chart
    chart.part.chart_workbook.update_from_xlsx_blob(make_workbook())
    contents = read_zip_entries(save_to_bytes(slides.save))
    contents["ppt/commentAuthors.xml"] = (
        f'<cmAuthorLst><cmAuthor id="1" name="{AUTHOR_NAME}"><info '
        f'userId="{AUTHOR_NAME}"/></cmAuthor></cmAuthorLst>'
    )
    result = pptx.Presentation(anonymize_and_verify(build_zip(contents), ".pptx")).slides[0]
    assert result.shapes.title.text == "My findings"
    assert result.shapes[-1].chart.series[0].values == (1,)


def test_odt_loses_names_and_keeps_content():
    document = opendocument.OpenDocumentText()
    document.meta.addElement(meta.InitialCreator(text=AUTHOR_NAME))
    paragraph, comment = text.P(text="My findings"), office.Annotation()
    comment.addElement(dc.Creator(text=AUTHOR_NAME))
    paragraph.addElement(comment)
    document.text.addElement(paragraph)
    document.addPictureFromString(make_image("PNG"), "image/png")
    file = anonymize_and_verify(save_to_bytes(document.write), ".odt")
    assert file.getvalue()[30:38] == b"mimetype"
    assert "My findings" in teletype.extractText(opendocument.load(file).text)


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("xl/vbaProject.bin", b"x", "macros"),
        ("xl/embeddings/oleObject1.bin", b"\xd0\xcf\x11\xe0", "embeds another file"),
        ("META-INF/manifest.xml", b"<manifest:encryption-data/>", "password"),
        ("xl/workbook.xml", b"<cut", "damaged"),
    ],
)
def test_file_that_cannot_be_anonymized_is_rejected(part, content, message):
    with pytest.raises(UploadRejectedError, match=message):
        anonymize_upload(build_zip(read_zip_entries(make_workbook()) | {part: content}), name="report.xlsx")


def has_comment_note(data):
    return any(
        "Comments and tracked" in render_message(note) for note in anonymize_upload(data, name="report").notes
    )


def test_comment_note_appears_only_with_comments_or_tracked_changes():
    document = docx.Document()
    document.core_properties.author = AUTHOR_NAME
    paragraph = document.add_paragraph("My findings")
    contents = read_zip_entries(save_to_bytes(document.save))
    assert not has_comment_note(build_zip(contents))
    assert not has_comment_note(save_to_bytes(openpyxl.Workbook().save))
    assert not has_comment_note(save_to_bytes(pptx.Presentation().save))

    deletion = b'<w:p><w:del w:id="9"><w:r><w:delText>Cut</w:delText></w:r></w:del></w:p><w:sectPr'
    contents["word/document.xml"] = contents["word/document.xml"].replace(b"<w:sectPr", deletion)
    assert has_comment_note(build_zip(contents))
    document.add_comment(paragraph.runs, text="Unclear")
    assert has_comment_note(save_to_bytes(document.save))
    assert has_comment_note(make_workbook())

    open_document, paragraph = opendocument.OpenDocumentText(), text.P(text="My findings")
    open_document.text.addElement(paragraph)
    assert not has_comment_note(save_to_bytes(open_document.write))
    paragraph.addElement(office.Annotation())
    assert has_comment_note(save_to_bytes(open_document.write))


def test_producing_application_is_kept():
    properties = read_zip_entries(anonymize_and_verify(make_workbook(), ".xlsx").getvalue())[
        "docProps/app.xml"
    ]
    assert b"<Application>Microsoft Excel</Application><AppVersion>12.0000</AppVersion>" in properties


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (f"='file:///home/{AUTHOR_NAME}/work/data.xlsx'!A1", "='data.xlsx'!A1"),
        (rf"=1<'C:\Users\{AUTHOR_NAME} O''Neil\[data.xlsx]Q&A'!A1/2", "=1<'[data.xlsx]Q&A'!A1/2"),
        (f"='https://example.org/personal/{AUTHOR_NAME}/[data.xlsx]S'!A1", "='[data.xlsx]S'!A1"),
        (rf'=HYPERLINK("C:\Users\{AUTHOR_NAME}\a.pdf")', r'=HYPERLINK("C:\Users\user\a.pdf")'),
        ("='Q 1'!A1/'Q 2'!A1&\"it's 1/2 o'clock\"", None),
    ],
)
def test_formulas_lose_the_directories_of_linked_workbooks(formula, expected):
    book = openpyxl.Workbook()
    book.properties.creator = AUTHOR_NAME
    book.active["A1"] = formula
    book.defined_names["Source"] = openpyxl.workbook.defined_name.DefinedName("Source", attr_text=formula[1:])
    result = openpyxl.load_workbook(anonymize_and_verify(save_to_bytes(book.save), ".xlsx"))
    assert (
        result.active["A1"].value == f"={result.defined_names['Source'].attr_text}" == (expected or formula)
    )


def test_open_document_formulas_lose_the_directories_of_linked_workbooks():
    source = f"'file:///home/{AUTHOR_NAME}/data.ods'"
    document, sheet, row = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Sums"), table.TableRow()
    row.addElement(table.TableCell(formula=f"of:=[{source}#$S.A1]", valuetype="float", value=7))
    sheet.addElement(row)
    document.spreadsheet.addElement(sheet)
    document.spreadsheet.addElement(table.Table(name=f"{source}#S"))
    result = opendocument.load(anonymize_and_verify(save_to_bytes(document.write), ".ods"))
    [cell] = result.getElementsByType(table.TableCell)
    assert (cell.getAttribute("formula"), cell.getAttribute("value")) == ("of:=['data.ods'#$S.A1]", "7")
    assert result.getElementsByType(table.Table)[1].getAttribute("name") == "'data.ods'#S"


def test_name_in_the_content_is_reported():
    document, book, slides = docx.Document(), openpyxl.Workbook(), pptx.Presentation()
    header = document.sections[0].header
    header.add_paragraph("Draft")
    paragraph = header.add_paragraph()
    for run_text in "An", "n L", "ee":
        paragraph.add_run(run_text)
    book.active.title = "Ann Lee"
    slides.slides.add_slide(slides.slide_layouts[0]).notes_slide.notes_text_frame.text = "Ann Lee"
    for file in document, book, slides:
        result = anonymize_upload(save_to_bytes(file.save), name="report", identifiers=["Ann Lee"])
        assert result.identifying_strings == ("Ann Lee",)


def test_removed_name_is_not_reported():
    assert (
        anonymize_upload(make_workbook(), name="report", identifiers=[AUTHOR_NAME]).identifying_strings == ()
    )


def test_strings_are_searched_before_numbers():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write_column(0, 0, [*range(5_000), "Ann Lee"])
    limits = UploadLimits(max_readable_text_length=2_000)
    result = anonymize_upload(file.getvalue(), name="report", identifiers=["Ann Lee"], limits=limits)
    assert result.identifying_strings == ("Ann Lee",)
