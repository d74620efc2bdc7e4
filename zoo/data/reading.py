"""Reading text files, whole or with one sample a line."""

import codecs
import gzip
import unicodedata
import zlib
from pathlib import Path

import regex

from zoo.errors import ZooError

MAX_BYTES = 10**9  # a corpus is held in memory
LINE_END = regex.compile(r"\r\n?|\n")  # not str.splitlines, which also breaks at 0x85 and form feeds
_CONTROL = regex.compile(r"[\x00-\x08\ud800-\udfff]")


def read_lines(path: Path, encoding: str = "utf-8") -> list[str]:
    """Every line, stripped. Blank lines stay, so that an index is a line number."""
    lines = [line.strip() for line in LINE_END.split(read_text(path, encoding))]
    if not any(lines):
        raise ZooError(f"{path} is empty: it should hold one sample a line.")
    return lines if lines[-1] else lines[:-1]


def read_text(path: Path, encoding: str = "utf-8", errors: str = "strict") -> str:
    try:
        codecs.lookup(encoding)
        data = _bytes_of(path)
        text = data.decode(encoding, errors)
    except LookupError:
        raise ZooError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16, cp1252, latin-1 or gbk.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ZooError(f"{path} is not a whole gzip file ({error}).") from None
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = len((data[: error.start] + b".").splitlines())
        raise ZooError(
            f"{path}, line {line}: byte {data[error.start]:#04x} is not valid {encoding}. If this is a text "
            "file, name its encoding, such as --encoding utf-16, cp1252 or gbk."
        ) from None
    return clean(text, str(path))


def _bytes_of(path: Path) -> bytes:
    if path.stat().st_size <= MAX_BYTES:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if len(data := file.read(MAX_BYTES + 1)) <= MAX_BYTES:
                return data
    raise ZooError(f"{path} holds over {MAX_BYTES / 1e9:g} GB of text, which is the limit. Use a part of it.")


def clean(text: str, origin: str) -> str:
    if found := _CONTROL.search(text):
        line = len(LINE_END.split(text[: found.start()]))
        raise ZooError(
            f"{origin}, line {line}: control byte {ord(found[0]):#04x}. The file is binary, or needs another "
            "encoding, such as --encoding utf-16."
        )
    # Files joined end to end hold a byte-order mark at each seam. NFC gives an accented letter one spelling.
    return unicodedata.normalize("NFC", text.replace("\ufeff", ""))
