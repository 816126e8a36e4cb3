"""What historians write in a cell in place of a number."""

import re

_ON = "on true yes open opened running run started active enabled auto ein an auf ja wahr"
_OFF = "off false no closed close stopped stop inactive disabled manual man aus zu nein falsch"
STATES = dict.fromkeys(_ON.split(), 1.0) | dict.fromkeys(_OFF.split(), 0.0)

_STATUS = re.compile(
    r"""
      [-?*\#_.–—\s]+ | \#.+ | \\n | [-+]?(nan|inf|infinity|∞) | n[./ ]?a\.? | null | none | nil | nat
    | .*\b(bad|error|err|fail|failed|failure|invalid|missing|uncertain|questionable|stale|unknown|undefined
          |timeout|timed\ out|offline|shutdown|shut|configure|unavailable|overflow|underflow|fehler|ungültig
          |(out|over|under)\ ?(of\ )?range|out\ of\ serv\w*|(scan|calc|arc)\ off\S*
          |not?\ (data|good|sample|result|value|signal|connect|available|comm|valid|found)\w*
          |pt\ created|comm\ \w+|calibrat\w+|maintenance)\b.*
    | bad\w+
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Libraries put a prefix before the name of an OPC status, and Telegraf a sentence before that.
_STATUS_PREFIX = r"(.*\b(status|statuscodes?[.(:]\ ?|opcua_|opc_quality_))?"
# Such as "GoodLocalOverride", "OK (0x0)" or "The operation succeeded. StatusGood (0x0)".
NAMED_GOOD = re.compile(rf"{_STATUS_PREFIX}good.*|gut.*|ok(\s*[(\[]\w+[)\]])?", re.IGNORECASE)
NAMED_NOT_GOOD = re.compile(rf"{_STATUS_PREFIX}(bad|uncertain).*", re.IGNORECASE)
_GOOD = re.compile(r"g|true|valid|normal|yes|", re.IGNORECASE)
_UNIT = re.compile(
    r"""
      [-%‰] | [°º]\ ?[a-z]? | deg\.?\ ?[cfk]? | (vol|mol|wt)\.?[-\ ]?%
    | [kmµ]?(pa|bar|psi)\ ?\(?[ag]?\)? | [kmµ]?(v|a|w|wh|hz|g|l|m|s|nm)[23²³]? | [ckft] | [kmg]j | cm
    | h | min | rpm | pp[mb] | ph | ntu | gpm | lb | k?scmh | [a-zµ]{1,5}[23²³]?/[a-z]{1,3}[23²³]?
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_status(text: str) -> bool:
    """Whether this is a known way to say that there is no value, such as "I/O Timeout"."""
    return len(text) <= 40 and bool(_STATUS.fullmatch(text))


def is_good(quality: str) -> bool:
    return bool(_GOOD.fullmatch(quality) or NAMED_GOOD.fullmatch(quality))


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(bare_unit(text)))


def bare_unit(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in ("[]", "()") else text
