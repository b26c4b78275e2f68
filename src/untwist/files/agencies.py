"""The exports of water agencies, whose columns and codes have published meanings."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field

from untwist.arrays import Array
from untwist.errors import DataError
from untwist.files.cells import code_of, is_missing, is_number, with_sign
from untwist.files.column import Column
from untwist.files.doubts import check_unmixed, mixed
from untwist.files.status import LEFT, OBSERVED, RIGHT, meaning_of
from untwist.files.wording import listing, quote, rows_named

_PEAK_CODES = {"peakva": "peakcd", "gageht": "gagehtcd", "aggageht": "aggagehtcd"}
_PEAK_CODE = re.compile(r"b[dm]?|[1-9ac-for]")
_PEAK_COLUMN = re.compile(r"agencycd|siteno|peak(?:dt|tm|va|cd)|(?:ag)?gageht(?:cd)?|yearlastpk|ag(?:dt|tm)")

# The Portal has two sets of names: those of WQX 2 come first, and then those of WQX 3.
_PORTAL = {
    "value": ("resultmeasurevalue", "resultmeasure"),
    "unit": ("resultmeasuremeasureunitcode", "resultmeasureunit"),
    "condition": ("resultdetectionconditiontext", "resultresultdetectioncondition"),
    "qualifier": ("measurequalifiercode", "resultmeasurequalifiercode"),
    "limit": ("detectionquantitationlimitmeasuremeasurevalue", "detectionlimitmeasurea"),
    "limit unit": ("detectionquantitationlimitmeasuremeasureunitcode", "detectionlimitmeasureunita"),
    "limit type": ("detectionquantitationlimittypename", "detectionlimittypea"),
    "review": ("resultstatusidentifier", "resultmeasurestatusidentifier"),
    "activity": ("activitytypecode",),
    "characteristic": ("characteristicname", "resultcharacteristic"),
    "fraction": ("resultsamplefractiontext", "resultsamplefraction"),
    "speciation": ("methodspecificationname", "methodspeciationname", "resultmethodspeciation"),
    "statistic": ("statisticalbasecode", "resultstatisticalbase"),
    "medium": ("activitymedianame", "activitymedia"),
    "site": ("monitoringlocationidentifier", "locationidentifier"),
}
_PORTAL_COLUMN = re.compile(
    r"(?:Activity|Result|Org(?:anization)?|Monitoring|Location|Detection|Measure|Sample|Project|Lab(?:oratory)?|"
    r"Statistical|Analysis|Preparation|Data|Hydrologic|Precision|Method)_?[A-Z]\w*[a-z][A-Z][\w/.]*|Location_\w+"
)
_PORTAL_QUALIFIERS = {
    LEFT: re.compile(r"[bdhj]*u[bdhj]*|nd|dl|bql|brl|bmdl|k|lt|<"),
    RIGHT: re.compile(r"gt|>|e"),  # E is beyond the range of the calibration
    OBSERVED: re.compile(r"[bdhj]+[-+]?|="),  # found in a blank, diluted, estimated or held too long
}
_DETECTED_BELOW = ("detected not quantified", "between inst detect and quant limit", "trace")
_LOWER_LIMIT = re.compile(r"(?!.*upper).*(?:detect|quantitation|reporting|critical level).*|")
_UPPER_LIMIT = re.compile(r".*upper (?:quantitation|reporting|calibration).*|")


@dataclass
class Export:
    """What an agency's other columns say about the values. Rows go by their index."""

    cells: list[str] = field(default_factory=list)  # the values, with < or > where the codes call for it
    own: list[Column] = field(default_factory=list)  # the agency's columns, about which nothing is to be guessed
    used: list[Column] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)
    left_out: dict[int, str] = field(default_factory=dict)  # with the reason
    cautions: dict[int, str] = field(default_factory=dict)
    never_mixed: list[Column] = field(default_factory=list)
    seldom_mixed: list[Column] = field(default_factory=list)

    def review(self, chosen: Array, rows: Array, covariates: list[Column], grouped: bool) -> tuple[Array, list[str]]:
        """Those of the chosen rows that make one sample, and notes on the others."""
        kept = chosen[[index not in self.left_out for index in chosen.tolist()]]
        notes, allowed_for = [], [column.position for column in covariates]
        for verb, reasons, among in (("Left out", self.left_out, chosen), ("Kept", self.cautions, kept)):
            found = defaultdict(list)
            for index in filter(reasons.__contains__, among.tolist()):
                found[reasons[index]].append(int(rows[index]))
            notes += [f"{verb} {rows_named(numbers)}: {reason}." for reason, numbers in found.items()]
        if not len(kept):
            raise DataError(f"No values remain. {' '.join(notes)} Check --column.")
        for column in (each for each in self.never_mixed if each.position not in allowed_for):
            check_unmixed(column, kept, grouped, selectable=column in self.own)
        for column in (each for each in self.seldom_mixed if each.position not in allowed_for):
            if kinds := mixed(column, kept):
                notes.append(f"Pooled the rows, though {column} mixes {listing(kinds)}. --where keeps one.")
        return kept, notes


def recognise(value: Column, columns: list[Column]) -> Export | None:
    """The export that these columns come from, if any."""
    by_key = {column.key: column for column in columns}
    if value.key in _PEAK_CODES and by_key.keys() & {"agencycd", "peakdt", _PEAK_CODES[value.key]}:
        return _annual_peaks(value, by_key)
    if value.key == "value" and {"monitoringlocationid", "parametercode"} <= by_key.keys():
        return _water_data(value, by_key)
    if value.key in _PORTAL["value"]:
        return _portal(value, by_key)
    return None


def _annual_peaks(value: Column, by_key: dict[str, Column]) -> Export:
    export = Export(own=[column for key, column in by_key.items() if _PEAK_COLUMN.fullmatch(key)])
    export.never_mixed = [by_key["siteno"]] if "siteno" in by_key else []
    blank = Column("", 0, [""] * len(value.cells))
    own, flow = by_key.get(_PEAK_CODES[value.key], blank), by_key.get("peakcd", blank)
    export.used = [column for column in dict.fromkeys([own, flow]) if column is not blank]
    is_flow = value.key == "peakva"
    for index, cell in enumerate(value.cells):
        text = code_of(own.cells[index])
        codes = set(_PEAK_CODE.findall(text))
        signs = "<" * ("4" in codes) + ">" * ("8" in codes and is_flow)  # of a gage height, 8 means tidal
        export.cells.append(with_sign(signs, cell))
        if not cell:
            export.left_out[index] = f"no value in {value}"
        elif {"7", "o"} & set(flow.cells[index].casefold()):
            # Such a flood is on record because it was large, so it is no draw from the yearly peaks.
            export.left_out[index] = "historic or opportunistic (code 7 or O), so outside the systematic record"
        elif len(signs) > 1 or _PEAK_CODE.sub("", text).strip(",;. "):
            export.problems[index] = f"the code {quote(own.cells[index])} in {own} is not clear. Correct it."
        elif is_flow and codes & {"1", "3", "5", "6", "c"}:
            export.cautions[index] = "a daily mean, dam failure, regulation or changed basin (code 1, 3, 5, 6 or C)"
        elif not is_flow and codes & {"2", "3", "6"}:
            export.cautions[index] = "not the year's highest, or from another site or datum (code 2, 3 or 6)"
    return export


def _water_data(value: Column, by_key: dict[str, Column]) -> Export:
    """The USGS's newer exports, in which a qualifier is a list of words."""
    export = Export(own=[column for column in by_key.values() if column is not value])
    export.never_mixed = [
        by_key[key] for key in ("monitoringlocationid", "parametercode", "unitofmeasure") if key in by_key
    ]
    export.used = [by_key["qualifier"]] if "qualifier" in by_key else []
    for index, cell in enumerate(value.cells):
        text = export.used[0].cells[index] if export.used else ""
        codes = set() if is_missing(text) else set(re.findall(r"[A-Z_]{2,}", text.upper())) - {"NONE"}
        signs = "<" * bool(codes & {"LESSTHAN", "BLWMIN"}) + ">" * ("GREATERTHAN" in codes)
        export.cells.append(with_sign(signs, cell))
        if is_missing(cell):
            export.left_out[index] = f"no value in {value}"
        elif codes & {"HISTORIC", "OPPORTUNISTIC"}:
            export.left_out[index] = "historic or opportunistic, so outside the systematic record"
        elif "NOTMAXGH" in codes:
            export.left_out[index] = "a gage height that is not the year's highest"
        elif len(signs) > 1:
            export.problems[index] = f"the qualifier {quote(text)} puts the value on both sides. Correct it."
        elif others := codes - {"LESSTHAN", "BLWMIN", "GREATERTHAN", "DAYUNKNOWN", "MONTHUNKNOWN", "REVISED"}:
            export.cautions[index] = f"marked {', '.join(sorted(others)).lower()}"
    return export


def _portal(value: Column, by_key: dict[str, Column]) -> Export:
    found = {role: by_key[key] for role, keys in _PORTAL.items() for key in keys if key in by_key} | {"value": value}
    export = Export(own=[c for c in by_key.values() if c in found.values() or _PORTAL_COLUMN.fullmatch(c.header)])
    export.used = [found[role] for role in ("condition", "qualifier", "limit") if role in found]
    units = []
    for index in range(len(value.cells)):
        row = defaultdict(str, {role: column.cells[index] for role, column in found.items()})
        cell, unit = row["value"], row["unit"]
        if row["review"].casefold() == "rejected" or "r" in _qualifiers(row):
            export.left_out[index] = "rejected by those who reported it"
        elif row["activity"].casefold().startswith("quality control"):
            export.left_out[index] = "quality control, such as a blank or a replicate"
        elif row["condition"].casefold() == "not reported" and not cell:
            export.left_out[index] = "not reported"
        else:
            try:
                cell, unit = _portal_result(row)
            except DataError as error:
                export.problems[index] = str(error)
        export.cells.append(cell)
        units.append(unit)
    export.never_mixed = [found["characteristic"]] if "characteristic" in found else []
    export.never_mixed += [Column(found["unit"].header, found["unit"].position, units)] if "unit" in found else []
    export.seldom_mixed = [found[r] for r in ("fraction", "speciation", "statistic", "medium", "site") if r in found]
    return export


def _portal_result(row: dict[str, str]) -> tuple[str, str]:
    """The value, or else the limit with its sign, and the unit of whichever it is."""
    cell, limit, condition = row["value"], row["limit"], row["condition"].casefold()
    sides = {LEFT if condition in (*_DETECTED_BELOW, "not present") else meaning_of(condition)} if condition else set()
    for code in _qualifiers(row):
        side = next((side for side, codes in _PORTAL_QUALIFIERS.items() if codes.fullmatch(code)), None)
        if side != OBSERVED and (side or not condition):  # a condition settles what an unknown qualifier leaves open
            sides.add(side)
    if sides <= {OBSERVED}:
        return cell, row["unit"]
    said = listing(filter(None, (row["condition"], row["qualifier"])))
    if sides not in ({LEFT}, {RIGHT}):
        raise DataError(f"it is not clear what {said} says of the value. Clear it and write 0.5, <0.5 or >0.5.")
    sign = "<" if LEFT in sides else ">"
    if is_number(cell) and not _size(cell) and cell.startswith(sign):
        return cell, row["unit"]
    kind = row["limit type"].casefold()
    if not (_LOWER_LIMIT if sign == "<" else _UPPER_LIMIT).fullmatch(kind):
        limit = ""  # a standard for drinking water, say, bounds nothing
    if _size(cell) and _size(limit) and len({row["unit"].casefold(), row["limit unit"].casefold()} - {""}) > 1:
        raise DataError(
            f"the value is in {quote(row['unit'])}, and its limit in {quote(row['limit unit'])}. Convert one."
        )
    # Of a value and a limit that both claim to lie above a non-detect, the higher is surely true.
    if _size(cell) and (sign == ">" or _size(cell) >= _size(limit)):
        return with_sign(sign, cell), row["unit"]
    if not _size(limit) or (condition.startswith(("present", *_DETECTED_BELOW)) and "detect" in kind):
        raise DataError(f"{said} comes with no limit that bounds it. Write one as the value, as in {sign}0.5.")
    return with_sign(sign, limit), row["limit unit"] or row["unit"]


def _qualifiers(row: dict[str, str]) -> list[str]:
    return re.findall(r"[^;, ]+", row["qualifier"].casefold())


def _size(cell: str) -> float:
    """A positive number, or 0 for anything else."""
    return float(cell.replace(",", ".")) if re.fullmatch(r"\d*[.,]?\d+(?:[eE][-+]?\d+)?", cell) else 0.0
