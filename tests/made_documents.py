"""PDF and Word files, built from invented text."""

import io
import zipfile
import zlib

import docx


def pdf_of_streams(streams, pages=None):
    """A PDF whose pages show these instructions. `pages` gives each page's stream by its number."""
    pages = range(len(streams)) if pages is None else pages
    first_page = 4 + len(streams)
    kids = " ".join(f"{first_page + number} 0 R" for number in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for packed in map(zlib.compress, streams):
        objects.append(b"<< /Length %d /Filter /FlateDecode >>\nstream\n%b\nendstream" % (len(packed), packed))
    page = b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources <</Font <</F 3 0 R>> >> /Contents %d 0 R>>"
    objects += [page % (4 + stream) for stream in pages]
    data, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    return (
        data + table + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (len(objects) + 1, len(data))
    )


def pdf(*pages):
    """Each page is a list of lines: the height, the size of the type, and a text without round brackets."""
    line = "BT /F {1} Tf 60 {0} Td ({2}) Tj ET\n"
    return pdf_of_streams(["".join(line.format(*parts) for parts in page).encode("cp1252") for page in pages])


def word(*paragraphs, change=lambda document: None):
    """Each paragraph is a text, or a text and the name of its style."""
    document, file = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(*([paragraph] if isinstance(paragraph, str) else paragraph))
    change(document)
    document.save(file)
    return file.getvalue()


def zipped(name, block, times):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=6) as archive,
        archive.open(name, "w") as member,
    ):
        for _ in range(times):
            member.write(block)
    return file.getvalue()
