"""Tag names: tidied, checked, matched to the monitor's spelling, and quoted in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError, TooLargeError
from eigenwatch.tables.limits import MAX_NAME_LENGTH

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\ufeff]")


def tidy(name: str) -> str:
    """Without surrounding or repeated spaces, and with accents in one form."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", name).split()))


@cached  # a feed sends the same names with every batch
def tidy_all(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(check_length(tidy(name)) for name in names)


def fold(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(name).casefold()


@cached
def fold_all(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(fold, names))


def tag_names(written: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, ...]:
    """The tags that these names stand for: sound, distinct, and spelt as the monitor knows them."""
    return known if written == known else _distinct_tags(written, known)


@cached
def _distinct_tags(written: tuple[str, ...], known: tuple[str, ...]) -> tuple[str, ...]:
    tags = respell(written, known)
    for tag, count in Counter(tags).items():
        if count > 1:
            raise InvalidError(f"The tag {quote(tag)} appears {count} times. Give each tag its own name.")
    return tags


def respell(written: Sequence[str], known: tuple[str, ...]) -> tuple[str, ...]:
    """Like `tag_names`, where several names may stand for one tag."""
    exact, by_fold = set(known), {fold(tag): tag for tag in known}
    names = [_checked(tidy(name)) for name in written]
    return tuple(name if name in exact else by_fold.get(name.casefold(), name) for name in names)


def _checked(name: str) -> str:
    if not name:
        raise InvalidError("A tag has no name. Give every tag one.")
    if _UNPRINTABLE.search(name):
        raise InvalidError(f"The tag name {quote(name)} holds a control character. Remove it.")
    return check_length(name)


def check_length(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise TooLargeError(f"The name {quote(name)} is over {MAX_NAME_LENGTH} characters long. Shorten it.")
    return name


def find_column(wanted: str, names: Sequence[str], option: str) -> int:
    """The position of the column that an option names."""
    if wanted in names:
        return names.index(wanted)
    folded = [fold(name) for name in names]
    if fold(wanted) not in folded:
        raise InvalidError(f"`{option}` names {quote(wanted)}, but the columns are {quote_all(names)}.")
    return folded.index(fold(wanted))


def shorten(text: object, length: int = 60) -> str:
    """Anything from a file or a library, cut to a length and safe to print and store."""
    whole = str(text)
    return _UNPRINTABLE.sub("?", whole[:length]) + ("…" if len(whole) > length else "")


def quote(text: object) -> str:
    return f"'{shorten(text)}'"


def quote_all(texts: Sequence[object], most: int = 12) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quote, texts[:most])) + more
