"""The few exact names that give a column a role, or raise a question. Each is matched against a name's plain words."""

from __future__ import annotations

import re

from untwist.sample.lives import are_lives, words

_AGE = r"(?: (?:time|age|in|h|hrs?|hours?|days?|weeks?|months?|years?|cycles|km|miles|min|s))*"
_NUMBERED = r" ?(?:id|no|nr|num|number|code|name)?"

ID = re.compile(
    r"unnamed \d+|rownames?|i|obs|observation|row|index|rank|order|replicate|rep|name|label|(?:.* )?(?:id|nr|no)|"
    rf"(?:case|unit|item|part|sample|specimen|subject|patient|serial|sn|run|test|trial|plate|probe|study){_NUMBERED}"
)
BATCH = re.compile(
    rf"(?:batch|lot|heat|panel|operator|lab|laboratory|subject|patient|serial|animal|part){_NUMBERED}|id"
)
ANALYTE = re.compile(r".*(?:fraction|characteristic|analyte|parameter|statistical ?base).*")
UNIT = re.compile(r"units?|uom|units? of measure(?:ment)?|einheit")
SIZES = {
    "exposure": re.compile(r"exposures?(?: \w+)?|(?:person|patient) (?:time|years|months|days)|pyears|\w+ at risk"),
    "trials": re.compile(r"(?:n |number of )?(?:trials|tested|inspected)|sample size"),
}
RESULT = re.compile(r"(?:lab |final )?(?:result|value|conc|concentration|measurement|reading)(?: value)?")
LIMIT = re.compile(r"(?:.* )?(?:limit|lod|loq|m?dl|m?rl|pql|dilution)")
CONCENTRATION = re.compile(r".*\b(?:conc\w*|konz\w*|[mnuµμ]g|pp[mbt])\b.*")

STATUS = re.compile(
    r"(?:\w+ )?(?:\w*status|state|zustand|event|outcome|result|type|delta)(?: \w+)?|.*\bf (?:or )?[sc]|"
)
CENSORING = re.compile(r"(?:.* )?(?:cen|cens|cnsr|censor\w*|zensiert|zensur)(?: .*)?")
QUALIFIER = re.compile(r"(?:.* )?(?:qualifiers?|qual|flag|remarks?|rmk|detection ?condition\w*)(?: .*)?")
TRUE_IS_FAILURE = re.compile(r"event|event observed|fail|failed|failure|dead|death|died|ausfall|ausgefallen")
OUTCOME = re.compile(rf"state|status|{TRUE_IS_FAILURE.pattern}")
TRUE_IS_RUNNING = re.compile(r"right ?censored|suspended|suspension|survived|alive|running|still running|run ?out")
TRUE_IS_DETECTED = re.compile(r"detect|detected")
TRUE_IS_BELOW = re.compile(r"left ?censored|non ?detect|not detected|nd|bdl|below (?:lod|loq|dl|limit|detection limit)")

COUNT = re.compile(
    r"counts?|freq|frequency|qty|quantity|anzahl|häufigkeit|number in state|(?:number|no|n) (?:of )?units"
)
PERHAPS_COUNT = re.compile(r"n|num|number|units|items|pieces|cases|stück|(?:n|num|number|no) \w+(?: \w+)?")
FAILURES = re.compile(r"(?:(?:n|no|number) (?:of )?)?(?:failures|failed|fails|deaths|events)")
SUSPENSIONS = re.compile(r"(?:(?:n|no|number) (?:of )?)?(?:suspensions|suspended|censored|survivors|withdrawn|removed)")
ENTRY = re.compile(rf"(?:entry|enter|age at entry|(?:left )?trunc(?:ation|ated)?|eintritt){_AGE}")
START = re.compile(rf"(?:interval )?(?:t?start|begin|from|von|t0|last inspect\w*){_AGE}")
END = re.compile(rf"(?:interval )?(?:t?end|ende|t?stop|to|bis){_AGE}")
LOW = re.compile(rf"(?:low|lower|left|xl)(?: bound| limit)?{_AGE}")
HIGH = re.compile(rf"(?:high|upper|right|xr)(?: bound| limit)?{_AGE}")

_MEASURED_IN = re.compile(
    r"(?:[kmcnµμu]?(?:m|g|s|l|pa|n|v|a|w|j|hz|mol)|h|hrs?|hours?|min|minutes|sec|seconds|d|days|weeks|months|years|"
    r"cycles|miles|pcs|units?|counts?|cfu|%|°[cf]|pp[mbt]|psi|ksi|bar|cfs|ft|in|lbf?|rpm|deg ?[cf])"
    r"\^?[23²³]?(?:/[\w/²³ ]+)?",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")
_ABOUT_A_COLUMN = re.compile(
    r"^[dr]\b|\b(?:lab|code|cd|nd|(?:non ?)?detect\w*|qual\w*|flag|remarks?|rmk|cen\w*|status)\b"
)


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
    bracketed, plain = _BRACKETED.search(name, 1), re.sub(r"^failure | to failure", "", without_unit(name))
    known = any(pattern.fullmatch(plain) for pattern in (RESULT, COUNT, ENTRY, START, END))
    return known or bool(bracketed and is_unit(bracketed[1])) or (" " not in plain and are_lives(plain))
