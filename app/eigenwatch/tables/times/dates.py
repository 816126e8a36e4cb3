"""Dates and times as people spell them: 13.01.2024 06:00, 1/13/24 6:00 PM, 2024年1月13日 下午6:00."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.caching import cached
from eigenwatch.domain.clock import DAY, EPOCH, SECOND
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Times
from eigenwatch.tables.dialect import DateOrder
from eigenwatch.tables.names import quote, tidy
from eigenwatch.tables.parsing import Parsing

_MONTH_NAMES = [
    "jan|jän|ene",
    "feb|fev|fév",
    "mar|mär|mrz",
    "apr|abr|avr",
    "may|mai",
    "jun|juin",
    "jul|juil",
    "aug|ago|aoû",
    "sep|set",
    "oct|okt|out",
    "nov",
    "dec|dez|dic|déc",
]
_MONTH = rf"(?:{'|'.join(_MONTH_NAMES)})[a-zé]{{0,7}}"
_WORD = r"\ ?(?-i:[^\W\dA-Z]){1,5}\ ?"  # between numbers; capitals are for tags, such as 2001TI10A01
_GAP = r"[-/., ]{0,2} (?:[a-z]{2},?\ )?"  # beside a month's name, as in 14th or "de mayo de"
_STAMP = re.compile(
    rf"""
    ['\[]? (?:[^\W\d]+\.?(?:,\ |\#|\ (?=.*:|\D)))??  # a weekday, or a PLC's DT#
    ( \d{{1,4}} [-/.] \ ? \d\d? [-/.] \ ? (?:\d{{4}}|\d\d?)(?!\d)
    | (?=.*(?:19|20)\d\d|.*\d:\d\d) \d{{1,4}} {_WORD} \d\d? {_WORD} (?:\d{{4}}|\d\d?)(?!\d)
    | (?:19|20)\d\d [^\d.,a-z]{{1,3}} \d\d? [^\da-z]{{1,3}} \d\d?(?!\d)
    | \d\d? [^\d.,:a-z]{{1,3}} \d\d? [^\d.,a-z]{{1,3}} (?:19|20)\d\d(?!\d)
    | \d{{1,4}} {_GAP} {_MONTH} {_GAP} (?:\d{{4}}|\d\d?)(?!\d)
    | {_MONTH} [-/. ]{{1,2}} \d\d? (?:[a-z]{{2}})? [-/, ]{{1,2}} (?:\d{{4}}|\d\d)(?![\d:]\d)
    | (?:19|20|21)\d\d[01]\d[0-3]\d (?=[-T_ ]\d\d|(?:\d\d){{0,3}}$)
    )
    (.*)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CLOCK = re.compile(
    rf"""
    \D*? (?: (?P<hour>\d\d?) (?:(?:[-:._]|{_WORD})?(?P<minute>\d\d|(?<=\D)\d)
        (?:(?:[-:._]|{_WORD})?(?P<second>\d\d|(?<=\D)\d) (?:[.,:](?P<fraction>\d+))?)?)?
        [^\d+-]* (?:(?P<sign>[-+])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?)? \D* )?
    """,
    re.VERBOSE,
)
_REMARK = re.compile(r"\((?![^)]*[-+]\d)[^)]*\)|\[.*\]")  # a weekday, or a zone's long name
_CLOCK_FIRST = re.compile(r"(\D*|\D+\d\d? )(\d\d?:[\d:.]+(?: ?[AP]M)?),? (.*)")
_INITIALS = re.compile(r"(?<=\b[^\W\d])\. ?(?=[^\W\d]\b)")  # the dot within p. m.
# Two or more letters of any script. A single one is a sign, as in 18h00, unless it closes the time.
_WORDS = re.compile(r"(?i)[^\0-@\[-`{-~\d]{2,}|z|(?<=\d)[ap]\b|(?<=:\d\d )[^\W\dh]\b")
MORNING, AFTERNOON = ("A", "AM", "上午", "午前", "오전"), ("P", "PM", "下午", "午後", "오후")
_ORDER_IN_NAME = re.compile(r"([^\W\d])\1+\W([^\W\d])\2+\W([^\W\d])\3+")  # MM/DD/YYYY, TT.MM.JJ
_LONGEST = 100  # characters
# Hours east of UTC. Names that several zones share (CST, IST, BST) are left to the `timezone` option.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3}
_ZONES |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


class _Clock(NamedTuple):
    time: int  # since midnight, less any offset
    is_local: bool
    hour: int
    word: str  # of unknown meaning


def split_stamp(text: str) -> tuple[str, str] | None:
    """The date, and what says the time of day."""
    if len(text) > _LONGEST:
        return None
    text = text if text.isascii() else unicodedata.normalize("NFKC", tidy(text))
    match = _STAMP.fullmatch(text) or _STAMP.fullmatch(_CLOCK_FIRST.sub(r"\1\3 \2", text))
    return (match[1], match[2]) if match else None


def looks_like_date(text: str) -> bool:
    halves = split_stamp(text)
    return bool(halves and not text.isdigit() and _CLOCK.fullmatch(_REMARK.sub("", halves[1])))


def parse_dates(texts: Sequence[str], column: str, parsing: Parsing) -> tuple[Times, Flags]:
    """The times, and which of them are local: written without an offset, and so not yet UTC."""
    # Days and times of day repeat, so each is worked out once.
    days: dict[str, int] = {}
    clocks: dict[str, _Clock | None] = {}
    day_of, clock_of = [], []
    for row, text in enumerate(texts):
        halves = split_stamp(text.strip())
        if halves and halves[1] not in clocks:
            clocks[halves[1]] = _time_of_day(halves[1], parsing)
        if not halves or not (clock := clocks[halves[1]]):
            raise unreadable_time(text, row, column)
        day_of.append(days.setdefault(halves[0], len(days)))
        clock_of.append(clock)
    worded = [clock for clock in clocks.values() if clock and clock.word]
    parsing.remember("clock_words", *(clock.word for clock in worded if clock.hour > 12))
    if doubtful := {clock.word for clock in worded} - {*parsing.dialect.clock_words}:
        if len(halves_of_day := _words_around_noon(day_of, clock_of)) != 2 or {*halves_of_day} != doubtful:
            raise InvalidError(
                f"In column {quote(column)}, {quote(min(doubtful))} may mean morning or afternoon. Write AM "
                "and PM, or use the 24-hour clock without the word."
            )
        parsing.settle(half_words=halves_of_day)
        return parse_dates(texts, column, parsing)

    by_order = {order: [_midnight(day, order) for day in days] for order in _ORDERS}
    index, since_midnight = np.array(day_of), np.array([clock.time for clock in clock_of])
    candidates = {
        order: np.array(midnights)[index] + since_midnight
        for order, midnights in by_order.items()
        if None not in midnights
    }
    if not candidates:
        likeliest = min(by_order.values(), key=lambda midnights: midnights.count(None))
        row = day_of.index(likeliest.index(None))
        raise unreadable_time(texts[row], row, column)
    local = np.array([clock.is_local for clock in clock_of])
    return _choose_order(candidates, list(days), column, parsing), local


def _words_around_noon(day_of: list[int], clock_of: list[_Clock]) -> tuple[str, ...]:
    """Within a day, the word changes where 11 o'clock meets 12. The one beside 11 means morning."""
    noons = {
        (early.word, late.word)
        for (day, one), (same, other) in pairwise(zip(day_of, clock_of, strict=True))
        for early, late in ((one, other), (other, one))
        if day == same and one.word != other.word and early.hour % 12 - late.hour % 12 >= 8
    }
    return noons.pop() if len(noons) == 1 else ()


def unreadable_time(text: object, row: int, column: str) -> InvalidError:
    found = f"{quote(text)} is not a time" if text else "The time is missing"
    return InvalidError(
        f"{found} in column {quote(column)}, data row {row + 1:,}. Give every row a date and time between "
        "1900 and 2200, all spelt alike, such as 2024-03-01T00:00:00Z."
    )


def _time_of_day(text: str, parsing: Parsing) -> _Clock | None:
    if has_words := bool(text.strip("0123456789:., ")):
        text = _INITIALS.sub("", _REMARK.sub("", text))
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    micro = int((clock["fraction"] or "")[:6].ljust(6, "0"))
    zone, word, is_afternoon = "", "", None
    for match in _WORDS.finditer(text) if has_words else ():
        if (key := match[0].upper()) in MORNING + AFTERNOON:
            is_afternoon = key in AFTERNOON
        elif key in _ZONES or re.fullmatch("[A-Z]{3,4}", match[0]):
            zone = key
        elif not 0 <= clock.start("sign") < match.start():  # after an offset comes the name of its zone
            word += match[0]
    if word in parsing.dialect.half_words:
        is_afternoon, word = word == parsing.dialect.half_words[1], ""
    if is_afternoon is not None:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * is_afternoon
    if max(minute, second) > 59 or (hour, minute, second, micro) > (24, 0, 0, 0):  # reports end at 24:00
        return None
    if clock["sign"]:
        east = int(clock["sign"] + "1") * (60 * int(clock["hours"]) + int(clock["minutes"] or 0))
    elif zone and zone not in _ZONES and parsing.dialect.timezone is None:
        raise InvalidError(f"The zone in {quote(text)} is not known. Name it in `timezone`.")
    else:
        east = 60 * _ZONES.get(zone, 0)
    time = ((60 * hour + minute - east) * 60 + second) * SECOND + micro
    return _Clock(time, not (clock["sign"] or zone in _ZONES), hour, word)


@cached
def _midnight(day: str, order: DateOrder) -> int | None:
    """The start of a day read in this order. A day that can be read in one way only is read that way."""
    parts = [day[:4], day[4:6], day[6:]] if day.isdigit() else re.findall(rf"\d+|{_MONTH}", day, re.I)
    if len(parts) != 3:
        return None
    if re.match(r"\d{4}|\d\d ?[年년]", day):
        order = "ymd"
    elif not parts[0].isdigit():
        order = "mdy"
    elif not parts[1].isdigit() and (order == "mdy" or len(parts[2]) == 4):
        order = "dmy"
    year, month, day_of_month = (parts[order.index(letter)] for letter in "ymd")
    if len(year) not in (2, 4) or len(day_of_month) > 2 or (month.isdigit() and len(month) > 2):
        return None
    century = 0 if len(year) == 4 else 1900 if year >= "70" else 2000
    try:
        return (date(century + int(year), _month(month), int(day_of_month)) - EPOCH.date()).days * DAY
    except ValueError:
        return None


def _month(text: str) -> int:
    named = (at for at, names in enumerate(_MONTH_NAMES, 1) if re.match(names, text, re.IGNORECASE))
    return next(named, 0) or int(text)


def _choose_order(
    candidates: dict[DateOrder, Times], days: list[str], column: str, parsing: Parsing
) -> Times:
    """The times in the one order that the user, the dates themselves or training vouch for."""
    if len(candidates) == len(_ORDERS) and _all_alike(candidates):
        return candidates["ymd"]
    separator = next((mark for mark in days[0] if not mark.isalnum()), "")
    known, learnt_from = parsing.dialect.date_order, parsing.dialect.date_separator
    month_is_named = len(re.findall(r"\d+", days[0])) == 2

    if known and learnt_from is None and not month_is_named:
        if known not in candidates:
            day = next(day for day in days if _midnight(day, known) is None)
            raise InvalidError(
                f"The date {quote(day)} in column {quote(column)} does not fit `date_order={known}`. "
                "Correct that, or leave it to be detected."
            )
        order = known
    elif month_is_named:
        return candidates[known if known == "ymd" and known in candidates else next(iter(candidates))]
    elif evident := _order_in_name(column, candidates) or _evident_order(candidates):
        order = evident
    elif known in candidates and learnt_from == separator:
        order = known
    else:
        if separator != "-" and candidates.pop("ymd", None) is not None:
            parsing.warn(
                f"The last part of {quote(days[0])} was read as the year. If not, set `date_order=ymd`."
            )
        if not _all_alike(candidates):
            options = " or ".join(f"`date_order={order}`" for order in candidates)
            raise InvalidError(
                f"The dates in column {quote(column)}, such as {quote(days[0])}, can be read in more than "
                f"one order. Set {options}."
            )
        if len(candidates) > 1:  # 01/01/2024 says nothing about the days to come
            return next(iter(candidates.values()))
        (order,) = candidates
    parsing.settle(date_order=order, date_separator=separator)
    return candidates[order]


def _order_in_name(column: str, candidates: dict[DateOrder, Times]) -> DateOrder | None:
    if not (named := _ORDER_IN_NAME.search(column.lower())):
        return None
    is_year_first = named[1] == "y" or named[0].startswith(named[1] * 4)
    order: DateOrder = "ymd" if is_year_first else "mdy" if named[1] in "mм" else "dmy"
    return order if order in candidates else None


def _all_alike(candidates: dict[DateOrder, Times]) -> bool:
    return all(np.array_equal(*pair) for pair in pairwise(candidates.values()))


def _evident_order(candidates: dict[DateOrder, Times]) -> DateOrder | None:
    fitting = [order for order, times in candidates.items() if len(candidates) == 1 or _runs_on(times)]
    return fitting[0] if len(fitting) == 1 else None


def _runs_on(times: Times) -> bool:
    """Whether most days lead into the next. Read in a wrong order, they lie a month or a year apart."""
    ordered = np.unique(times)
    steps, days_apart = np.diff(ordered), np.diff(ordered // DAY)
    overnight, by_day = steps[days_apart > 0], steps[days_apart == 0]
    if len(overnight) >= 12:  # too many to be the months of a year
        return bool(np.median(overnight) <= 7 * DAY)
    return bool(len(overnight) and len(by_day) and np.mean(overnight <= 2 * by_day.max()) >= 0.5)
