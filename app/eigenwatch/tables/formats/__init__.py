"""Tells the format of a body and hands it to that format's reader."""

import gzip
import re
import zlib
from importlib import import_module
from io import BytesIO

from eigenwatch.domain.errors import InvalidError, TooLargeError, UnsupportedFormatError
from eigenwatch.tables.dialect import Dialect
from eigenwatch.tables.formats.arrow_metadata import is_compressed_stream
from eigenwatch.tables.limits import MAX_UNPACKED_BYTES, Allowance
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsed, Parsing

_FORMATS = {
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "application/json": "json",
    "application/vnd.apache.arrow.stream": "arrow",
    "application/vnd.apache.arrow.file": "arrow",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "excel",
}
MEDIA_TYPES = tuple(_FORMATS)

# Types that leave it to the body. curl sends the first by default; Windows labels CSV files with the last.
_VAGUE_TYPES = {
    "application/x-www-form-urlencoded",
    "",
    "application/octet-stream",
    "text/plain",
    "application/csv",
    "application/parquet",
    "application/x-parquet",
    "application/gzip",
    "application/x-gzip",
    "application/jsonl",
    "application/x-ndjson",
    "application/vnd.ms-excel",
}
_SIGNATURES = re.compile(
    rb"(?P<arrow>ARROW1\0\0|\xff{4})|(?P<parquet>PAR1\x15)|(?P<excel>PK\x03\x04|\xd0\xcf\x11\xe0)"
    rb"|(?P<json>[\xef\xbb\xbf\xff\xfe\0\s]*(?:\{|\[[\0\s]*[\[{]))"
    rb"|(?P<other>\x1f\x8b|%PDF|\x89PNG|\xff\xd8\xff)"
)
_METRIC = r'(?:[^\\\s]++|\\.)++ ++(?:[^\\\s,=]++|\\.)++=[-+.\d"tTfF]'  # how a line begins
_COMMENTS = r"(?:\s++|#.*+)*+"
# A table's title may begin so too, but has no tags, no time, and a header below it.
_NO_TITLE = rf"(?:[^\\\s=]++|\\.)++=|.* \d{{10,}}+\s|.*+{_COMMENTS}(?:{_METRIC}|\Z)"
_LINE_PROTOCOL = re.compile(rf"(?:\xef\xbb\xbf)?+{_COMMENTS}(?={_METRIC})(?:{_NO_TITLE})".encode())
_GZIP = b"\x1f\x8b"
_REMEDY = "Send CSV, JSON, line protocol, Arrow, Parquet or Excel, as the file itself."
_PLAIN = Dialect()


def read_table(
    body: bytes,
    content_type: str | None,
    dialect: Dialect = _PLAIN,
    *,
    known_tags: tuple[str, ...] = (),
    label: str | None = None,
    after: int | None = None,
    blank_is_absent: bool = False,
    most_bytes: int = MAX_UNPACKED_BYTES,
    encoding: str | None = None,
) -> Parsed:
    """Read a body in any format, or raise an `EigenwatchError` that says why not.

    `known_tags` are the monitor's tags, whose spelling wins. `label` names a column of classes. `after` is
    the stream's newest time, which places a row in the repeated autumn hour. With `blank_is_absent`, an
    empty cell is a reading that was not taken, rather than one that is missing. `most_bytes` is what gzip may
    unpack to. `encoding` is the site's, for a dialect that has none.
    """
    allowance = Allowance(len(body))
    if body.startswith(_GZIP):
        body = _unpack(body, allowance, most_bytes)
    if not body:
        raise InvalidError(f"The file is empty. {_REMEDY}")
    parsing = Parsing(
        allowance, dialect, known_tags, label, after, blank_is_absent, dialect.encoding or encoding
    )
    # Imported on first use, since the libraries behind most formats are slow to load.
    reader = import_module(f"{__name__}.{format_of(body, content_type)}")
    return parsing.finish(reader.read(body, parsing))


def _unpack(body: bytes, allowance: Allowance, most_bytes: int) -> bytes:
    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(body)) as file:
            while unpacked.write(file.read(2**20)):
                allowance.check_unpacked(unpacked.tell())
                if unpacked.tell() > most_bytes:
                    raise TooLargeError(
                        f"The body unpacks to more than the limit of {most_bytes:,} bytes. Send it in parts."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidError(f"The file cannot be read as gzip: {error}. Send the whole file.") from None
    return unpacked.getvalue()


def format_of(body: bytes, content_type: str | None) -> str:
    media_type = (content_type or "").partition(";")[0].strip().lower()
    if media_type not in _FORMATS and media_type not in _VAGUE_TYPES:
        raise UnsupportedFormatError(f"The Content-Type {quote(media_type)} is not supported. {_REMEDY}")
    # A signature outweighs the label: a script that always says text/csv may be given a workbook.
    signature = _SIGNATURES.match(body, 0, 1024)
    name = signature and signature.lastgroup
    if name == "other":
        raise UnsupportedFormatError(f"The file is an archive, a document or a picture. {_REMEDY}")
    if not name and _LINE_PROTOCOL.match(body, 0, 2**16):
        return "line_protocol"
    return name or _FORMATS.get(media_type, "csv")


def is_compressed(body: bytes) -> bool:
    """Whether it may be far larger than it looks."""
    if body.startswith(b"\xff\xff\xff\xff"):
        return is_compressed_stream(body)
    return body.startswith((b"PK", b"PAR1", b"ARROW1", b"\xd0\xcf\x11\xe0", _GZIP))
