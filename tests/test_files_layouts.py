"""Data as they arrive: dates, tallies, wide sheets, chosen rows and other workbooks."""

import datetime
import io
import zipfile

import pytest
import xlwt
from test_files import workbook
from test_files_roles import opened, written

from untwist import DataError, Question
from untwist.files import read, read_groups, read_table

DATES = {"since": "in", "until": "out", "as_of": "2024-03-31"}
WIDE = "Part,Ann,Bob / 1,5.1,5.2 / 2,7.4,7.7 / 3,6.5,"
LOTS = "lot,volts,day,x / A,10,2024-01-05,1.5 / B,20,2024-02-01,2.5 / C,30,2024-03-01,4.5 / A,20,2024-03-02,7"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("in,out / 2024-01-01,2024-03-01 / 2024-03-01,", DATES, "60 30+"),
        ("in,out / 2024-01-01,2024-01-15 / 2024-03-03,", DATES | {"unit": "weeks"}, "2 4+"),
        ("in,out / 13/01/2024,01/02/2024", DATES, "19"),
        ("in,out / 01/13/2024,02/01/2024", DATES, "19"),
        ("in;out / 1.2.2024;3.2.2024", DATES | {"dates": "dmy"}, "2"),
        ('in,out / 5-Jan-24,"February 4, 2024"', DATES | {"dates": "dmy"}, "30"),
        ("in,out / 2024-01-01 08:00,2024-01-01 2:30 PM", DATES | {"unit": "hours"}, "6.5"),
        ("in,out / 2024-01-01,2024-01-01 / 2024-01-01,2024-01-04", DATES, "(0, 1] 3"),
        ("time / 30:15:00 / 2:30:00+", {}, "30.25 2.5+"),
        ("hours,failures,suspensions / 10,2,0 / 20,1,5 / 30,,4", {}, "10*2 20 20+*5 30+*4"),
        ("t,a,b / 10,2,0 / 20,1,5", {"failures": "a", "suspensions": "b"}, "10*2 20 20+*5"),
        ("month,sold,Feb,Mar / Jan,50,1,2 / Feb,60,,3", {"shipped": "sold"}, "(0, 1] (1, 2]*2 2+*47 (0, 1]*3 1+*57"),
        ("sold,first,second / 50,1,2 / 60,3,", {"shipped": "sold"}, "(0, 1] (1, 2]*2 2+*47 (0, 1]*3 1+*57"),
        ("from,to,state / 0,100,F / 100,200,F / 200,200,S", {"start": 1, "end": 2}, "(0, 100] (100, 200] 200+"),
        ("hours,mode,state / 5,wear,F / 8,wear,S / 9,crack,F", {"mode": "mode"}, "5 8+ 9"),
        (WIDE, {"stack": True, "ignore": ["group", "Part"]}, "5.1 7.4 6.5 5.2 7.7"),
        (LOTS, {"column": "x", "where": "lot=A"}, "1.5 7"),
        (LOTS, {"column": "x", "where": ["lot=b", "lot=C"]}, "2.5 4.5"),
        (LOTS, {"column": "x", "where": ["lot!=A", "volts<30"]}, "2.5"),
        (LOTS, {"column": "x", "where": "day>=2024-03-01"}, "4.5 7"),
        (LOTS, {"column": "x", "where": "volts=1e1"}, "1.5"),
        ("hours,state / 5,F / ,F / 8, / 9,S", {"drop_missing": True}, "5 9+"),
    ],
)
def test_a_layout(text, options, expected):
    assert written(read(opened(text), **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("in,out / 2024-02-01,2024-01-01", DATES, "Row 2.*before"),
        ("in,out / 2024-01-01,2024-02-30 / 2024-01-01,2024-02-03", DATES, "Row 2.*no date"),
        ("in,out / 13/01/2024,01/14/2024", DATES, "more than one way"),
        ("in,out / 2024-01-01,", DATES | {"as_of": "3/4/2024"}, "Write the year"),
        ("in,out / ,2024-01-01 / 2024-01-01,2024-02-03", DATES, "Row 2.*--drop-missing"),
        ("sold,first,second / 2,1,2 / 60,3,", {"shipped": "sold"}, "Row 2.*more units came back"),
        ("sold,a,b,c / 9,1,,2 / 60,3,,1", {"shipped": "sold"}, "staircase"),
        ("a,b / 1.5,2.5 / ,3.5 / 4.5,5.5", {"stack": True, "ignore": "group"}, "Row 3.*blank"),
        (LOTS, {"column": "x", "where": "lot=D"}, "holds 'A', 'B', 'C'"),
        (LOTS, {"column": "x", "where": "volts>50"}, "No row is left"),
        (LOTS, {"column": "x", "where": "lot"}, "a column, a sign and a value"),
        ("x / 2 / ND / 3", {"drop_missing": True}, "Row 3.*detection limit"),
    ],
)
def test_a_fault_is_named(text, options, message):
    with pytest.raises(DataError, match=message):
        read(opened(text), **options)


def test_rows_that_are_left_out_are_counted():
    notes = " ".join(read(opened(LOTS + " / D,20,2024-04-01,"), column="x", where="lot!=A", drop_missing=True).notes)
    assert "Left out 2 rows for which 'lot!=A' did not hold: 2, 5." in notes
    assert "Left out 1 row with a missing value: 6." in notes


def test_a_wide_sheet_as_groups_or_as_a_table():
    assert {name: written(each) for name, each in read_groups(opened(WIDE), "group", stack=True).items()} == {
        "Ann": "5.1 7.4 6.5",
        "Bob": "5.2 7.7",
    }
    assert read_table(opened(WIDE), stack=["Ann", "Bob"])["Part"].tolist() == [1, 2, 3, 1, 2]


def test_dates_and_durations_in_a_workbook():
    rows = [["in", "out"], [datetime.date(2024, 1, 2), datetime.datetime(2024, 2, 1, 12)], [datetime.date(2024, 3, 1)]]
    assert written(read(io.BytesIO(workbook(Data=rows)), **DATES)) == "30.5 30+"
    rows = [["run"], [datetime.timedelta(hours=30.25)], [datetime.timedelta(hours=2.5)]]
    assert written(read(io.BytesIO(workbook(Data=rows)))) == "30.25 2.5"


def as_xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def as_ods(rows, shown=""):
    def cell(x):
        kind = '"string"' if isinstance(x, str) else f'"float" office:value="{x}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{shown}{x}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:spreadsheet><table:table table:name="Data">{body}</table:table></office:spreadsheet>',
        )
    return saved.getvalue()


@pytest.mark.parametrize("saved_as", [as_xls, as_ods])
def test_other_workbooks(saved_as):
    assert written(read(io.BytesIO(saved_as([["hours", "state"], [1.125, "F"], [30, "S"]])))) == "1.125 30+"


def test_the_newer_export_of_peaks():
    rows = [("00060", 1200, "ft^3/s", ""), ("00065", 8.5, "ft", ""), ("00060", 90, "ft^3/s", "['LESSTHAN']")]
    rows += [("00060", 9100, "ft^3/s", "HISTORIC"), ("00060", 3300, "ft^3/s", "GREATERTHAN")]
    text = " / ".join(
        ["monitoring_location_id,parameter_code,value,unit_of_measure,qualifier"]
        + [f"USGS-01,{','.join(map(str, row))}" for row in rows]
    )
    with pytest.raises(Question, match="--where parameter_code=00060"):
        read(opened(text), column="value")
    assert written(read(opened(text), column="value", where="parameter_code=00060")) == "1200 <90 3300+"


def test_labels_neither_merge_nor_split():
    assert len(read_groups(opened("g,x / us\u00e9,1.5 / use\u0301,2.5"), "g")) == 1
    assert list(read_groups(opened("g,x / 1.1,1.5 / 1.10,2.5 / 01,3.5 / 1,4.5"), "g")) == ["1.1", "1.10", "01", "1"]
    content = "plant,x\n東,1.5\n西,2.5\n南,3.5\n北,4.5".encode("cp932")
    assert list(read_groups(io.BytesIO(content), "plant", encoding="cp932")) == list("東西南北")


def test_a_mark_that_only_a_format_shows_is_not_lost_in_other_workbooks():
    (book := xlwt.Workbook()).add_sheet("Data").write(0, 0, 1.5, xlwt.easyxf(num_format_str='"<"0.0'))
    book.save(saved := io.BytesIO())
    for content in (saved.getvalue(), as_ods([[1.5], [2.5]], shown="&lt;")):
        with pytest.raises(DataError, match="Save the file as xlsx"):
            read(io.BytesIO(content))
