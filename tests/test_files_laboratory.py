"""Laboratories' marks, and the exports of the USGS and the Water Quality Portal."""

import csv
import io

import pytest
from test_files_roles import opened, written

from untwist import DataError
from untwist.files import read, read_groups, read_table

BELOW = ["ND<0.25", "nd < 0.25", "ND (0.25)", "ND(<0.25)", "N.D. 0.25", "BDL<0.25", "<LOQ (0.25)", "ND@0.25"]
BELOW += ["0.25 U", "0.25U", "<0.25 U", "0.25 UJ", "0.25 (U)", "<0.25 ND"]


@pytest.mark.parametrize(("cell", "meant"), [(cell, "<0.25") for cell in BELOW] + [("0.25 J", "0.25")])
@pytest.mark.parametrize("layout", ["{0} / 3 / {0}", "Zinc / {0} / 3 / {0}", "at,Zinc / a,{0} / b,3 / c,{0}"])
def test_a_mark_in_the_cell(layout, cell, meant):
    reading = read(opened(layout.format(cell)))
    assert written(reading) == f"{meant} 3 {meant}"
    assert any(repr(cell) in note for note in reading.notes)


@pytest.mark.parametrize("cell", ["0.25 R", ">0.25 U", "0.25 B", "ND>0.25", "ND (high)", "<0.25 J"])
def test_an_unknown_mark_is_refused(cell):
    with pytest.raises(DataError, match="Row 2"):
        read(opened(f"Zinc / {cell} / 3 / 4"))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("at;Zinc / a;ND<0,25 / b;1,5 J / c;1.200,5", {}, "<0.25 1.5 1200.5"),
        ("Zinc / 1 U / 2 J", {}, "<1 2"),
        ("Zinc,Seen / 1,Not Detected / 2, / 9,Present Above Quantification Limit", {}, "<1 2 9+"),
        ("Zinc,Detection condition / 1,Below Method Detection Limit / 2,", {}, "<1 2"),
        ("Zinc,Detection condition / 1, / 2,", {}, "1 2"),
        ("Zinc,Nondetect / 1,Y / 2,", {}, "<1 2"),
        ("Zinc,Remark / 1,U / 2, / 3,J", {}, "<1 2 3"),
        ("Zinc,Remark,Lead / 1,<,5 / 2,,6", {"column": "Zinc", "status": "Remark"}, "<1 2"),
        ("Zinc,Remark,Lead / 1,<,5 / 4,,6", {"column": "Lead", "ignore": "Remark"}, "5 6"),
        ("Zinc (mg/L),Zinc remark,Lead,Qual_Lead / 1,<,5, / 2,,6,U", {"column": 1}, "<1 2"),
        ("Zinc (mg/L),Zinc remark,Lead,Qual_Lead / 1,<,5, / 2,,6,U", {"column": "Lead"}, "5 <6"),
        ("Depth,Result,Flag,MDL / 4.5,1,U,1 / 7,2,,1", {"column": "Result"}, "<1 2"),
        ("Zinc,Flag,Comment / 1,U,not detected / 2,,cloudy", {}, "<1 2"),
        ("Fraction,Zinc / Dissolved,1 / Suspended,2 / Total,4", {}, "1 2 4"),
    ],
)
def test_a_layout(text, options, expected):
    assert written(read(opened(text), **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Zinc,Remark,Lead / 1,<,5 / 2,,6", {"column": "Zinc"}, "or to 'Lead'.*--status Remark.*--ignore"),
        ("Zinc,Lead,Flag / 1,5,U / 2,6,", {"column": "Lead"}, "or to 'Zinc'"),
        ("Zinc,Lead,Detected / 1,5,no / 2,6,yes", {"column": "Lead"}, "or to 'Zinc'"),
        ("Depth,Result,Flag / 4.5,1,U / 7,2,", {"column": "Depth"}, "or to 'Result'"),
        ("hours,Remarks / 3,Failed / 5, / 9,Suspended", {}, "Row 3.*missing"),
        ("Zinc,Q / 1,U / 2,", {}, "--status Q"),
        ("Zinc,Note / 1,was below the reporting limit / 2,", {}, "--status Note"),
        ("Zinc,Flag,Comment / 1,U, / 2,,not detected on rerun", {}, "Row 3.*--ignore 'Comment'"),
        ("Zinc,Seen / 1,Not Detected / 2,Above Detection Limit / 7,", {"status": 2}, "Row 3.*not clear"),
        ("Zinc,Seen / 1,Not Detected / 2,Detected / 7,", {}, "Row 4.*missing"),
    ],
)
def test_a_question(text, options, message):
    with pytest.raises(DataError, match=message):
        read(opened(text), **options)


def test_a_remark_may_belong_to_a_predictor():
    with pytest.raises(DataError, match="or to 'Lead'"):
        read_table(opened("Zinc,Lead,Flag / 1,5,U / 2,6,")).sample("Zinc", predictors=["Lead"])


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("cause", "seal shaft Suspended seal"),
        ("cause", "seal shaft none seal"),
        ("x", "F S F S"),
        ("event", "1 0 1 0"),
        ("status", "1 2 1 2"),
        ("x", "Detected Non-detect Detected Detected"),
        ("Qualifier", "U J U J"),
    ],
)
def test_groups_that_hold_a_status_are_refused(name, labels):
    text = f"hours,{name} / " + " / ".join(f"{7 + 4 * i},{label}" for i, label in enumerate(labels.split()))
    with pytest.raises(DataError, match=f"which values are censored.*--ignore {name}"):
        read_groups(opened(text), name)
    assert set(read_groups(opened(text), name, ignore=name)) == set(labels.split())


@pytest.mark.parametrize(
    ("name", "labels"), [("State", "ND SD"), ("side", "left right"), ("sex", "F M"), ("fraction", "Suspended Total")]
)
def test_groups_that_only_resemble_a_status(name, labels):
    first, second = labels.split()
    assert written(read_groups(opened(f"x,{name} / 5,{first} / 7,{second} / 9,{first}"), name)[first]) == "5 9"


def peaks(*rows):
    """Each row is a flow, its codes, a gage height, its codes and perhaps another site."""
    lines = ["#", "# Made-up peaks, with 4 ... less than", "#"]
    lines += ["agency_cd\tsite_no\tpeak_dt\tpeak_tm\tpeak_va\tpeak_cd\tgage_ht\tgage_ht_cd\tyear_last_pk"]
    lines += ["5s\t15s\t10d\t6s\t8s\t33s\t8s\t27s\t4s"]
    for year, row in enumerate(rows, 1950):
        flow, code, height, height_code, site = [*row.split("|"), "0111"][:5]
        lines.append(f"USGS\t{site}\t{year}-03-00\t\t{flow}\t{code}\t{height}\t{height_code}\t")
    return io.StringIO("\n".join(lines))


RECORD = ["|7|21.5|", "9100|7,Bd|19.2|", "840||6.1|4", "90|4,Bm|2.5|1", "3300|2,6,8|12.4|8", "||7.7|2", "1210|C||"]


def test_annual_peaks():
    reading = read(peaks(*RECORD), column="peak_va")
    assert (written(reading), reading.rows.tolist()) == ("840 <90 3300+ 1210", [8, 9, 10, 12])
    notes = "\n".join(reading.notes)
    for words in ("Left out rows 6, 11: no value", "Left out row 7: historic", "Kept rows 10, 12"):
        assert words in notes


def test_gage_heights_have_codes_of_their_own():
    assert written(read(peaks(*RECORD), column="gage_ht")) == "<6.1 2.5 12.4 7.7"


@pytest.mark.parametrize(
    ("row", "message"),
    [("70|4,8|3|", "Row 7.*'4,8'"), ("70|X|3|", "Row 7.*'X'"), ("70||3||0222", "--where site_no=0111")],
)
def test_doubtful_peaks(row, message):
    with pytest.raises(DataError, match=message):
        read(peaks("840||6.1|", row), column="peak_va")


def test_peaks_by_site():
    groups = read_groups(peaks("840||6|", "70|4|3||0222", "510|8|5|"), "site_no", column="peak_va")
    assert {site: written(sample) for site, sample in groups.items()} == {"0111": "840 510+", "0222": "<70"}
    with pytest.raises(DataError, match="Leave out --by"):
        read_groups(peaks("840|5|6|", "70|4|3|"), "peak_cd", column="peak_va")


PORTAL = {  # the name in WQX 2, the name in WQX 3, and the usual cell
    "activity": ("ActivityTypeCode", "Activity_TypeCode", "Sample-Routine"),
    "depth": ("ActivityDepthHeightMeasure/MeasureValue", "Activity_DepthHeightMeasure", "1"),
    "state": ("StateCode", "Location_State", ""),
    "condition": ("ResultDetectionConditionText", "Result_ResultDetectionCondition", ""),
    "what": ("CharacteristicName", "Result_Characteristic", "Copper"),
    "fraction": ("ResultSampleFractionText", "Result_SampleFraction", "Dissolved"),
    "value": ("ResultMeasureValue", "Result_Measure", ""),
    "unit": ("ResultMeasure/MeasureUnitCode", "Result_MeasureUnit", "ug/l"),
    "qualifier": ("MeasureQualifierCode", "Result_MeasureQualifierCode", ""),
    "review": ("ResultStatusIdentifier", "Result_MeasureStatusIdentifier", "Accepted"),
    "comment": ("ResultCommentText", "DataQuality_ResultComment", ""),
    "kind": ("DetectionQuantitationLimitTypeName", "DetectionLimit_TypeA", "Reporting Limit"),
    "limit": ("DetectionQuantitationLimitMeasure/MeasureValue", "DetectionLimit_MeasureA", "0.4"),
    "per": ("DetectionQuantitationLimitMeasure/MeasureUnitCode", "DetectionLimit_MeasureUnitA", "ug/L"),
}
ABSENT = {"condition": "Not Detected", "unit": ""}


def portal(*rows, version=0):
    writer = csv.writer(text := io.StringIO())
    writer.writerow(names[version] for role, names in PORTAL.items() if version or role != "state")
    for row in rows:
        writer.writerow(row.get(role, names[2]) for role, names in PORTAL.items() if version or role != "state")
    return io.StringIO(text.getvalue())


@pytest.mark.parametrize("version", [0, 1])
def test_a_portal_export(version):
    rows = [
        ABSENT,
        {"value": "2.5", "depth": "2", "state": "Iowa", "comment": "below the reporting level, but detected"},
        {"value": "0.6", "qualifier": "U"},
        {"value": "0.1", "condition": "Below Reporting Limit"},
        {"value": "0.3", "qualifier": "J;H"},
        {"condition": "Present Above Quantification Limit", "limit": "50", "kind": "Upper Quantitation Limit"},
        {"value": "99", "review": "Rejected"},
        {"value": "0.01", "activity": "Quality Control Sample-Field Blank"},
        {"condition": "Not Reported"},
        {"value": "7", "fraction": "Total"},
    ]
    reading = read(portal(*rows, version=version), column=PORTAL["value"][version])
    assert written(reading) == "<0.4 2.5 <0.6 <0.4 0.3 50+ 7"
    notes = "\n".join(reading.notes)
    for words in ("row 8: rejected", "row 9: quality control", "row 10: not reported", "mixes 'Dissolved', 'Total'"):
        assert words in notes


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"value": "3", "unit": "mg/l"}, "mix 'ug/l', 'mg/l'"),
        (ABSENT | {"per": "mg/l"}, "mix 'ug/l', 'mg/l'"),
        ({"value": "3", "what": "Zinc"}, "--where CharacteristicName=Zinc"),
        (ABSENT | {"limit": ""}, "no limit"),
        (ABSENT | {"limit": "", "value": "0"}, "no limit"),
        ({"condition": "Detected Not Quantified", "kind": "Method Detection Level"}, "no limit"),
        ({"value": "3", "condition": "Systematic Contamination"}, "not clear"),
        ({"value": "3", "qualifier": "XQ"}, "not clear what 'XQ'"),
        (ABSENT | {"qualifier": "GT"}, "not clear"),
        ({}, "blank"),
    ],
)
def test_a_doubtful_portal_row(row, message):
    with pytest.raises(DataError, match=message if "mix" in message or "--where" in message else f"Row 3.*{message}"):
        read(portal({"value": "2.5"}, row, {"value": "4"}), column="ResultMeasureValue")


def test_a_non_detect_stays_in_the_group_of_its_unit():
    text = portal({"value": "2.5"}, ABSENT | {"per": "ug/l"}, {"value": "4", "unit": "mg/l"})
    groups = read_groups(text, PORTAL["unit"][0], column="ResultMeasureValue")
    assert {unit: written(sample) for unit, sample in groups.items()} == {"ug/l": "2.5 <0.4", "mg/l": "4"}


def test_a_users_own_status_in_an_export_is_still_read():
    assert written(read(opened("ResultMeasureValue,Detected / 1,no / 2,yes"))) == "<1 2"
