"""What numeric qualities mean. OPC DA and OPC UA disagree on 0, so one good code stands for each.

DA: the low byte is QQSSSSLL (quality, substatus, limit), and the high byte is the vendor's.
UA (OPC 10000-4, StatusCode): two bits of severity, a subcode down to bit 16, then flags and info bits.
"""

import re
from collections.abc import Collection

DA_GOOD, UA_GOOD = 192, 0

_CODE = re.compile(
    r"(?P<decimal>-?\d{1,10})([.,]0+)?|(0x|16#)(?P<hex>[0-9a-f]{1,8})"
    r"|(?P<grouped>-?[1-9]\d{0,2}([.,'\s]\d{3}){1,3})",  # as a spreadsheet shows it: 2,147,483,648
    re.IGNORECASE,
)
_DA_GOOD = range(0xC0, 0xDC)
_SIEMENS_GOOD = range(0x80, 0xC0)  # as in PROFIBUS PA; DA itself leaves these unused
_PLAIN_SIEMENS_GOOD = range(0x80, 0x84)
_DA_DEFINED = frozenset([*range(0x24), *range(0x40, 0x60), *_PLAIN_SIEMENS_GOOD, *_DA_GOOD])
_UA_INFO_TYPE, _UA_DATA_VALUE = 0x3C00, 0x0400  # the mask includes two reserved bits


def parse_code(cell: str) -> int | None:
    if not (match := _CODE.fullmatch(cell)):
        return None
    return int(match["hex"], 16) if match["hex"] else int(match["decimal"] or re.sub(r"[^-\d]", "", cell))


def is_good_code(code: int, good: int) -> bool:
    """Where `good` is known to mean good."""
    if code == good:
        return True
    if _is_da_good(good) and not _is_plainly_ua_good(good):
        return _is_da_good(code) or (code >= 2**16 and _is_plainly_ua_good(code))
    return _is_ua_good(good) and _is_ua_good(code)


def good_code_shown_by(codes: Collection[int]) -> int | None:
    """DA_GOOD or UA_GOOD, if one of the codes occurs only under that standard."""
    if any(map(_is_plainly_da_good, codes)):
        return DA_GOOD
    return UA_GOOD if any(is_ua_fault(code) or _is_plainly_ua_good(code) for code in codes) else None


def are_da(codes: Collection[int]) -> bool:
    """Whether DA defines them all."""
    return all(_fits_a_word(code) and code & 0xFF in _DA_DEFINED for code in codes)


def are_ua(codes: Collection[int]) -> bool:
    return all(_is_ua_good(code) or is_ua_fault(code) for code in codes)


def is_ua_fault(code: int) -> bool:
    return code % 2**32 >> 30 in (1, 2)  # uncertain or bad; some exports write it with a sign


def _fits_a_word(code: int) -> bool:
    return -(2**15) <= code < 2**16


def _is_da_good(code: int) -> bool:
    # With a high byte only the plain 0x80 counts: Ignition's 404 and 410 are faults.
    low = code & 0xFF
    return code in _SIEMENS_GOOD or (_fits_a_word(code) and (low in _DA_GOOD or low in _PLAIN_SIEMENS_GOOD))


def _is_plainly_da_good(code: int) -> bool:
    return _is_da_good(code) and are_da([code]) and not _is_plainly_ua_good(code)


def _is_ua_good(code: int) -> bool:
    """Info bits need an info type. Without one, 1 to 1023 are the faults of historians whose good is 0."""
    is_code = code >= 2**16 or code & 0x3FFF == 0 or code & _UA_INFO_TYPE == _UA_DATA_VALUE
    return 0 <= code < 2**30 and is_code


def _is_plainly_ua_good(code: int) -> bool:
    """With a subcode or info bits, and no reserved bit set."""
    has_info = code & (_UA_INFO_TYPE | 0x60) == _UA_DATA_VALUE
    return 0 < code < 2**28 and (has_info or code & 0xFFFF == 0)
