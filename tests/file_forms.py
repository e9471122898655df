"""The same rows saved in every way that the reader promises to take."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

from xopen import zstd

from kg.reading import read_posts

CASES = Path(__file__).parent / "data" / "files"


def texts_of(path, *arguments):
    return [post.text for post in read_posts(path, *arguments)]


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def delimited(rows, delimiter=",", header=str, end="\n", **options):
    file = io.StringIO()
    table = [[header(name) for name in rows[0]], *(row.values() for row in rows)]
    csv.writer(file, delimiter=delimiter, lineterminator=end, **options).writerows(table)
    return file.getvalue()


def json_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def parquet(rows):
    import pyarrow.parquet

    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return file.getvalue()


def workbook(rows):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    table = [["Collected posts"], [], list(rows[0]), *(row.values() for row in rows)]
    sheet = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in table)
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}/{}" Target="{}"/></Relationships>'
    parts = {
        "_rels/.rels": link.format(kinds, "officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets><sheet name="A" r:id="r1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": link.format(kinds, "worksheet", "worksheets/a.xml"),
        "xl/worksheets/a.xml": f"<worksheet><sheetData>{sheet}</sheetData></worksheet>",
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return file.getvalue()


def _with_decimal_commas(rows):
    return [
        {name: str(cell).replace(".", ",") if isinstance(cell, float) else cell for name, cell in row.items()}
        for row in rows
    ]


FORMS = {
    "posts.csv": lambda rows: delimited(rows).encode(),
    "posts.tsv": lambda rows: delimited(rows, "\t").encode(),
    "semicolons.csv": lambda rows: delimited(_with_decimal_commas(rows), ";").encode(),
    "hinted.csv": lambda rows: ("sep=;\n" + delimited(rows, ";")).encode(),
    "quoted.csv": lambda rows: delimited(rows, quoting=csv.QUOTE_ALL).encode(),
    "bom.csv": lambda rows: delimited(rows).encode("utf-8-sig"),
    "utf16.csv": lambda rows: delimited(rows).encode("utf-16"),
    "excel-unicode.txt": lambda rows: delimited(rows, "\t", end="\r\n").encode("utf-16"),
    "cp1252.csv": lambda rows: delimited(rows).encode("cp1252"),
    "crlf.csv": lambda rows: delimited(rows).replace("\n", "\r\n").encode(),
    "HEADER.CSV": lambda rows: delimited(rows, header=lambda name: f" {name.upper()} ").encode(),
    "empty-rows.csv": lambda rows: delimited(rows, end="\n,\n\n").encode(),
    "titled.csv": lambda rows: ("Posts\nExported, with care, today\n\n" + delimited(rows)).encode(),
    "posts.jsonl": json_lines,
    "posts.json": lambda rows: json.dumps(rows, ensure_ascii=False).encode(),
    "wrapped.json": lambda rows: json.dumps({"count": len(rows), "found": rows}, indent=2).encode(),
    "frame.json": lambda rows: json.dumps(
        {name: dict(enumerate(row[name] for row in rows)) for name in rows[0]}
    ).encode(),
    "tweets.js": lambda rows: f"window.YTD.tweets.part0 = {json.dumps([{'tweet': row} for row in rows])}".encode(),
    "posts.parquet": parquet,
    "posts.xlsx": workbook,
    "posts.csv.gz": lambda rows: gzip.compress(delimited(rows).encode()),
    "posts.jsonl.bz2": lambda rows: bz2.compress(json_lines(rows)),
    "posts.tsv.xz": lambda rows: lzma.compress(delimited(rows, "\t").encode(), preset=0),
    "posts.jsonl.zst": lambda rows: zstd.compress(json_lines(rows)),
}
