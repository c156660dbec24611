"""Reads a PDF back with pypdf, which shares no code with the writer."""

import io

from pypdf import PdfReader


def extract_pages(content):
    """Return the text of each page of `content`, without whitespace."""
    return ["".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]
