"""What a column's name says about its role. Each pattern is matched against the name's plain words."""

from __future__ import annotations

import re


def words(name: str) -> str:
    """'Time_toFailure (h)' as 'time to failure h'."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()))


def _any_word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


def _whole(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"^(?:{pattern})$")


_UNIT = r"(?: (?:time|age|in|h|hrs?|hours?|days?|weeks?|months?|years?|cycles|km|miles|min|s))*"

TIME = _any_word(
    r"\w*times?|hours?|hrs|days?|weeks?|months?|years?|cycles?|life|age|duration|km|miles|\w*zeit|\w*dauer"
)
MEASURE = _any_word(r"values?|results?|measurements?|readings?|\w*wert|limit|level|load|stress|strength|rate")
CONCENTRATION = _any_word(r"conc\w*|konz\w*|[mnuµμ]g|pp[mbt]|lod|loq|mdl|dl|detection|analyte")
LABEL = re.compile(
    r"^(?:unnamed \d+|rownames?|i|nr|no|obs|observation|row|index|case|unit|item|part|sample|specimen|subject|patient|"
    r"serial|sn|run|test|trial|plate|probe|name|label|rank|order|replicate|rep)$|\b(?:id|nr|no|serial|index)$|^id\b|"
    r"^(?:row|case|unit|item|part|sample|specimen|subject|patient|serial|run|test|trial|lot|batch) ?(?:number|num|id)$"
)
GROUPING = _any_word(
    r"sex|gender|group|gruppe|treat\w*|trt|arm|batch|lot|site|station|well|machine|operator|supplier|line|shift|block|"
    r"grade|unit|units"
)
BATCH = _whole(r"(?:batch|lot|heat|panel|operator|lab|laboratory) ?(?:id|no|nr|num|number|code|name)?")
SIZES = {
    "exposure": _whole(r"exposures?(?: \w+)?|(?:person|patient) (?:time|years|months|days)|pyears|\w+ at risk"),
    "trials": _whole(r"(?:n |number of )?(?:trials|tested|inspected)|sample size"),
}
PERIOD = _whole(r"day|week|month|year|hour|period")
YEAR = _any_word(r"year|yr|jahr")

STATUS = _any_word(
    r"\w*status|state|zustand|\w*cens|\w*censor\w*|cen|cnsr|zensiert|zensur|qualifiers?|qual|flag|f s|f or s|f c|"
    r"remark code|rmk|detection ?condition\w*"
)
EVENT = _any_word(
    r"events?|fail\w*|dead|deaths?|died|delta|\w*detect(?:s|ed)?|nd|bdl|susp\w*|survived|alive|running|runout|observed|"
    r"outcome|indicator|ausfall|ausgefallen"
)
ABOUT_AN_EVENT = _any_word(r"mode|cause|reason|type|date|id|location|description")
QUALIFIER = _any_word(r"qualifiers?|qual|flag|remarks?|rmk|detection ?condition\w*|peak cd")
FAILURE_MODE = _any_word(r"mode|cause")
RESULT = _whole(r"(?:lab |final )?(?:result|value|conc|concentration)(?: value)?")
ABOUT_A_RESULT = _any_word(r"limit|lod|loq|m?dl|m?rl|pql|dilution")
ANALYTE = re.compile(r"fraction|characteristic|analyte|parameter|statistical ?base")
CENSORED = _whole(r"censored|zensiert")
CENSORING = _any_word(r"cen|cens|censor\w*|zensiert")
TRUE_IS_FAILURE = _whole(r"event|event observed|fail|failed|failure|dead|death|died|ausfall|ausgefallen")
TRUE_IS_DETECTED = _whole(r"detect|detected")
TRUE_IS_RIGHT = _whole(r"right ?censored|suspended|suspension|survived|alive|running|still running|run ?out")
TRUE_IS_LEFT = _whole(r"left ?censored|non ?detect|not detected|nd|bdl|below (?:lod|loq|dl|limit|detection limit)")

COUNT = _whole(
    r"counts?|freq|frequency|qty|quantity|anzahl|häufigkeit|number in state|(?:number|no|n) (?:of )?(?:units|items)"
)
PERHAPS_COUNT = re.compile(
    r"^(?:n|num|number|units|items|pieces|weights|wt|cases|stück)$|^(?:n|num|number|no of) |"
    r"\b(?:counts?|freq|frequency|qty|quantity|anzahl|failures|deaths|events)\b"
)
ENTRY = _whole(rf"(?:entry|enter|age at entry|(?:left )?trunc(?:ation|ated)?|eintritt){_UNIT}")
PERHAPS_ENTRY = _any_word(r"entry|entered|trunc\w*|tl|t0|t?start|begin|last inspect\w*")
START = _whole(rf"(?:interval )?(?:t?start|begin|from|von){_UNIT}")
END = _whole(rf"(?:interval )?(?:t?end|ende|t?stop|to|bis){_UNIT}")
LOW = _whole(rf"(?:low|lower|left|xl)(?: bound| limit)?{_UNIT}")
HIGH = _whole(rf"(?:high|upper|right|xr)(?: bound| limit)?{_UNIT}")


_MEASURED_IN = re.compile(
    r"(?:[kmcnµμu]?(?:m|g|s|l|pa|n|v|a|w|j|hz|mol)|h|hrs?|hours?|min|minutes|sec|seconds|d|days|weeks|months|years|"
    r"cycles|miles|pcs|units?|counts?|cfu|%|°[cf]|pp[mbt]|psi|ksi|bar|cfs|ft|in|lbf?|rpm|deg ?[cf])"
    r"[23²³]?(?:/[\w/²³ ]+)?",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")
_ABOUT_A_COLUMN = _any_word(rf"^d|^r|lab|code|cd|nd|(?:non ?)?detect(?:ed)?|{QUALIFIER.pattern}|{STATUS.pattern}")


def is_unit(cell: str) -> bool:
    """NA, NM and NS are excuses for a missing value, and no nano-units."""
    bare = cell.strip("()[] ")
    return bool(_MEASURED_IN.fullmatch(bare)) and not re.fullmatch(r"N[A-Z]|(?i:na|n/[a-z])", bare)


def without_unit(name: str) -> str:
    """'Lead (mg/L)' and 'Lead_ppb' as 'lead'."""
    return re.sub(r" (?:[mnuµμ]g ?(?:l|kg)|pp[mbt])$", "", words(_BRACKETED.sub("", name)))


def subject(name: str) -> str:
    """What a status is the status of: 'lead' for D_Lead and for 'Lead qualifier'."""
    return " ".join(_ABOUT_A_COLUMN.sub("", words(name)).split())


def is_familiar(name: str) -> bool:
    """Whether a cell can only be the name of a column of numbers. All of it must fit: 'no result' is no name."""
    bracketed = _BRACKETED.search(name, 1)
    plain = re.sub(rf"^failure |(?: to failure)?{_UNIT}$", "", without_unit(name))
    patterns = (TIME, MEASURE, COUNT, ENTRY, START, END, RESULT)
    return bool(bracketed and is_unit(bracketed[1])) or any(pattern.fullmatch(plain) for pattern in patterns)
