"""Which codes of a status mean observed, and on which side the others are censored."""

from __future__ import annotations

import re

from untwist.errors import Answer, DataError, Question
from untwist.files import names
from untwist.files.cells import TRUTHS, code_of, is_date, is_missing
from untwist.files.column import Column
from untwist.files.options import SampleOptions
from untwist.files.wording import listing, quote
from untwist.sample.lives import are_lives

OBSERVED, RIGHT, LEFT, BETWEEN, EITHER_SIDE = "observed", "right", "left", "interval", "either side"

_WORDS = {
    code: meaning
    for meaning, codes in {
        OBSERVED: "f,d,=,fail,failed,failure,dead,death,died,event,exact,observed,uncensored,detect,detected,broken,"
        "ausfall,ausgefallen",
        RIGHT: "s,r,rc,>,>=,≥,+,right,right censored,right-censored,susp,suspended,suspension,running,still running,"
        "survived,survivor,alive,runout,run-out,run out,not failed,unfailed,no failure,did not fail",
        LEFT: "l,lc,<,<=,≤,left,left censored,left-censored,nd,n.d.,bdl,<lod,<loq,<dl",
        BETWEEN: "i,interval,interval censored,interval-censored",
        EITHER_SIDE: "c,cens,censor,censored,zensiert",
    }.items()
    for code in codes.split(",")
}
_SIGNS = {"<", "<=", "≤", ">", ">=", "≥", "nd", "n.d.", "bdl", "<lod", "<loq", "<dl"}
BINARY = TRUTHS | {"1": 1, "0": 0, "y": 1, "n": 0, "t": 1, "f": 0}
_LABORATORY = {"u": LEFT, "uj": LEFT, "j": OBSERVED, "r": None}  # its R is a rejected result
# "Above the detection limit" is missing on purpose: it more often means detected than off the scale.
_PHRASES = {
    LEFT: re.compile(
        r"\*?non[- ]?detect(?:ed)?|\*?not detected(?: at .* limit)?|undetected|less than|<\s*(?:m?dl|rl|lod|loq)|"
        r"(?:present )?(?:below|less than) (?:.*(?:limit|level)|m?dl|rl|lod|loq|detection)|\*?present <ql"
    ),
    RIGHT: re.compile(
        r"greater than|present above quanti\w+ limit|above (?:upper .*limit|operating range)|\*?present >ql"
    ),
}
_OF_A_LIMIT = re.compile(
    r"non-?detect|not detected|(?:below|less than|<) ?(?:the )?(?:detect|report|quanti|lo[dq])|^uj?$"
)
_OF_A_LIFE = re.compile(r"\b(?:censored|suspen(?:ded|sion)|still running|fail(?:ed|ure)?|run-? ?out|survived)\b")
_MOST_OFFERED = 4  # codes, among the answers to one question


def meaning_of(code: str) -> str | None:
    return _WORDS.get(code) or next((side for side, phrase in _PHRASES.items() if phrase.fullmatch(code)), None)


def is_remark(code: str) -> bool:
    """Whether a laboratory may put it on a result that is only a limit, leaving the others blank."""
    return (
        code in _SIGNS or any(phrase.fullmatch(code) for phrase in _PHRASES.values()) or bool(_OF_A_LIMIT.search(code))
    )


def says_survivor(code: str) -> bool:
    """In a word: one or two letters could be anything."""
    return len(code) > 2 and code != "right" and meaning_of(code) in (RIGHT, EITHER_SIDE) and not is_remark(code)


def speaks_of_failure(code: str) -> bool:
    return says_survivor(code) or _OF_A_LIFE.search(code) is not None


def evident(status: Column, value: Column, side: str | None = None) -> dict[str, str] | None:
    """The meaning of every code, if the name and the codes settle it between them."""
    codes = {code_of(cell) for cell in status.distinct if not is_missing(cell)}
    is_qualifier, blank = status.is_named(names.QUALIFIER), "" in status.distinct
    if codes and codes <= BINARY.keys() and codes != {"f"}:  # F is a failure, unless T stands beside it
        if (observed := _observed_truth(status, value, codes, side)) is None:
            return None
        found = {code: OBSERVED if BINARY[code] == observed else _named_side(status, value) for code in codes}
        return found | {"": OBSERVED} if set(found.values()) == {LEFT} else None if blank else found
    meanings = {code: _LABORATORY[code] if is_qualifier and code in _LABORATORY else meaning_of(code) for code in codes}
    known = {code: meaning for code, meaning in meanings.items() if meaning}
    if any(map(is_remark, known)) and not ("nd" in known and len(known) < len(codes) and not is_qualifier):
        spelt_out = any(known[code] == OBSERVED for code in known.keys() - {"j", "=", "d"})  # so a blank is no detect
        return known if spelt_out else known | {"": OBSERVED}
    has_failures, in_words = OBSERVED in known.values(), all(len(code) > 2 for code in known)
    named = status.is_named(names.STATUS) or status.is_named(names.CENSORING)
    if has_failures and len(set(known.values())) > 1 and (named or in_words):
        return known  # any other code is refused by its row
    if len(known) < len(codes) or not codes or blank:
        return {"": OBSERVED, "j": OBSERVED} if is_qualifier and codes <= {"j"} else None
    if codes == {"f", "s"} or (named and (has_failures or in_words)):
        return known
    return known if in_words and (has_failures or all(map(says_survivor, codes))) else None


def is_from_a_laboratory(meanings: dict[str, str]) -> bool:
    return any(map(is_remark, meanings)) or (LEFT in meanings.values() and not {RIGHT, BETWEEN} & {*meanings.values()})


def meanings(status: Column, value: Column, told: SampleOptions, lives: bool) -> tuple[dict[str, str], list[str]]:
    """The meaning of each code that has one, and a note if the side was assumed."""
    held = set(map(code_of, status.distinct))
    if running := set(map(code_of, told.running)):
        if not running & held and len(held) > 1:
            raise DataError(f"--running is {listing(told.running)}, but {status} holds {listing(status.distinct)}.")
        found = {code: RIGHT if code in running or says_survivor(code) else OBSERVED for code in held}
    elif told.failed:
        found = _as_told(status, set(map(code_of, told.failed)), told)
    elif (plain := evident(status, value, told.censored_side)) is None:
        raise asked(status, value, lives, [])
    else:
        found = plain
    sides = set(found.values())
    if told.censored_side and sides & {RIGHT, LEFT} and not sides & {told.censored_side, EITHER_SIDE}:
        raise DataError(f"The codes in {status} are not {told.censored_side}-censored. Leave out --censored-side.")
    side, notes = told.censored_side or _named_side(status, value), []
    if EITHER_SIDE in sides and side == EITHER_SIDE:
        below = LEFT in sides or value.is_named(names.CONCENTRATION) or any(cell[0] in "<≤" for cell in value.glance)
        if (
            below
            or status.is_named(names.QUALIFIER)
            or not (lives or are_lives(value.header) or not status.is_true_or_false)
        ):
            choices = {"right": "they were still running", "left": "they were not detected, and so are lower"}
            answers = [Answer(words, {"censored_side": each}) for each, words in choices.items()]
            raise Question(f"Nothing says on which side {status} censors values.", answers, status.name)
        side, notes = RIGHT, ["Took the censored as still running. For non-detects, pass --censored-side left."]
    return {code: side if meaning == EITHER_SIDE else meaning for code, meaning in found.items()}, notes


def asked(status: Column, value: Column, lives: bool, otherwise: list[Answer]) -> Question:
    """With an answer for each of the codes that are most likely to mark the censored."""
    cells = {code_of(cell): cell for cell, _ in status.distinct.most_common() if not is_date(cell)}
    order = sorted(cells, key=lambda code: not (is_missing(code) or code == "0" or says_survivor(code)))
    own, answers = {"status": status.name}, []
    if evident(status, value) is not None:
        order, answers = [], [Answer("it is the status of the values, and means what it says", own)]
    for code in order[:_MOST_OFFERED]:
        word, others = quote(cells[code]) if code else "a blank", [cells[each] for each in cells if each != code]
        paired = len(status.distinct) == 2 == len(cells) and not is_missing(code)
        marks = {"failed": others, "censored_side": "right"} if paired else {"running": [cells[code]]}
        answers.append(Answer(f"{'only ' * (len(cells) > 2)}{word} marks units that were still running", own | marks))
        if len(cells) > 2 and not any(map(is_missing, cells)) and not says_survivor(code):
            answers.append(
                Answer(f"only {word} marks failures", own | {"failed": [cells[code]], "censored_side": "right"})
            )
        if not lives and 0 < len(others) < _MOST_OFFERED and not is_missing(code):
            below = {"failed": others, "censored_side": "left"}
            answers.append(Answer(f"{word} marks values that were not detected", own | below))
    doubt = f"The cells of {status} ({listing(status.distinct)}) may mark some of {value} as censored."
    return Question(doubt, answers + otherwise, status.name)


def _named_side(status: Column, value: Column) -> str:
    if _marks_detection(status, value) or _is_called(status, names.TRUE_IS_BELOW):
        return LEFT
    return (
        RIGHT if _is_called(status, names.TRUE_IS_FAILURE) or _is_called(status, names.TRUE_IS_RUNNING) else EITHER_SIDE
    )


def _marks_detection(status: Column, value: Column) -> bool:
    return status.words == f"d {value.words}" or _is_called(status, names.TRUE_IS_DETECTED)


def _is_called(status: Column, pattern: re.Pattern[str]) -> bool:
    bare = " ".join(word for word in status.words.split() if word not in ("is", "flag", "indicator", "y", "n"))
    return pattern.fullmatch(bare) is not None


def _observed_truth(status: Column, value: Column, codes: set[str], side: str | None) -> int | None:
    if _marks_detection(status, value) or _is_called(status, names.TRUE_IS_FAILURE):
        return 1
    if _named_side(status, value) != EITHER_SIDE:
        return 0
    # Under a name like cens, 1 is as often the event. Only a word such as TRUE, or a stated side, settles it.
    clear = not codes & {"0", "1"} or (status.words == "censored" and (side or codes == {"0"}))
    return 0 if clear and status.is_named(names.CENSORING) and " " not in status.words.removeprefix("is ") else None


def _as_told(status: Column, failed: set[str], told: SampleOptions) -> dict[str, str]:
    codes = {code_of(cell) for cell in status.distinct if not is_missing(cell)}
    if codes <= BINARY.keys() and codes != {"f"} and failed <= BINARY.keys() and not failed & codes:
        failed = {code for code in codes if BINARY[code] in {BINARY[each] for each in failed}} or failed
    others = codes - failed
    alike = all(meaning_of(code) or code in BINARY or code.isdecimal() for code in failed | others)
    none_failed = len(others) == 1 and alike and meaning_of(min(others)) != OBSERVED
    if not failed & set(map(code_of, status.distinct)) and not none_failed:
        raise DataError(f"--failed is {listing(sorted(failed))}, but {status} holds {listing(sorted(codes))}.")
    found = dict.fromkeys(failed, OBSERVED)
    for code in others:
        meaning = meaning_of(code) or EITHER_SIDE
        respelt = meaning == OBSERVED and any(code[:1] == each[:1] for each in failed)
        if len(others) == 1 and told.censored_side:
            found[code] = EITHER_SIDE
        elif not respelt and code != "-1":
            found[code] = EITHER_SIDE if meaning == OBSERVED else meaning
    return found
