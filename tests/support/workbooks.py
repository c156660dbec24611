"""Build xlsx files in memory."""

import io
import zipfile
from xml.sax.saxutils import escape


def build_workbook(**sheets):
    """Return the bytes of an xlsx file. Each of `sheets` maps cell addresses to values."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{}</Relationships>'
    file, listed, linked = io.BytesIO(), "", ""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for n, (name, cells) in enumerate(sheets.items(), 1):
            listed += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
            linked += f'<Relationship Id="r{n}" Type="{kinds}/worksheet" Target="worksheets/sheet{n}.xml"/>'
            rows = "".join(
                f'<row r="{address.lstrip("ABCDFX")}"><c r="{address}"'
                + (f' t="inlineStr"><is><t>{escape(v)}</t></is>' if isinstance(v, str) else f"><v>{v}</v>")
                + "</c></row>"
                for address, v in cells.items()
            )
            sheet = f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>"
            archive.writestr(f"xl/worksheets/sheet{n}.xml", sheet)
        book = f'<workbook {main} xmlns:r="{kinds}"><sheets>{listed}</sheets></workbook>'
        archive.writestr("xl/workbook.xml", book)
        archive.writestr("xl/_rels/workbook.xml.rels", links.format(linked))
        root = f'<Relationship Id="r" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", links.format(root))
    return file.getvalue()
