"""However a file was saved or typed, it gives the clean file's sample or an error that names the cause."""

import datetime
import io
import re
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from untwist import DataError, Sample
from untwist.files import read, read_groups, read_table, source

CLEAN = "unit,Time,Status,Count\nA,12.5,F,1\nB,1450.25,S,3\nC,33.125,F,2\nD,2500,S,4\n"
EXPECTED = ["12.5", "1450.25+", "33.125", "2500+"], [1, 3, 2, 4]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [line.split(",") for line in CLEAN.splitlines()]
TYPED = [ROWS[0]] + [[unit, float(time), status, int(count)] for unit, time, status, count in ROWS[1:]]


def opened(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def cells(sample):
    return [sample.cell(row) for row in range(len(sample.low))]


def contents(sample):
    return cells(sample), sample.counts.tolist()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "bars": CLEAN.replace(",", " | "),
    "padded": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "decimal commas": EUROPEAN,
    "decimal commas between spaces": EUROPEAN.replace(";", " "),
    "thousands points": EUROPEAN.replace("1450", "1.450").replace("2500", "2.500"),
    "thousands spaces": EUROPEAN.replace("1450", "1\xa0450").replace("2500", "2 500"),
    "thousands commas": CLEAN.replace("1450.25", '"1,450.25"').replace("2500", '"2,500"'),
    "exponent": CLEAN.replace("12.5", "1.25E+01").replace("2500", "2.500E+03"),
    "whole numbers with a point": CLEAN.replace(",3\n", ",3.0\n"),
    "full-width digits": CLEAN.replace("12.5", "１２．５"),
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "title": "Bearings; rig 2, May\n\n" + CLEAN,
    "padded title": "Bearings,,,\n,,,\n" + CLEAN,
    "details": "Lot,5\nTemperature:,85\n" + CLEAN,
    "comments": "# Exported: 2024-05-13\n# Rig 2\n" + CLEAN,
    "group names": "Details,Values,,\n" + CLEAN,
    "units": CLEAN.replace("Count\n", "Count\n,h,,-\n"),
    "separator line": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("\nB", "\n\n  \n,,,\nB") + "\n,,,\n",
    "empty column": CLEAN.replace("\n", ",\n"),
    "remarks": CLEAN.replace("\n", ",seen; fine\n"),
    "reversed": "\n".join(",".join(row[::-1]) for row in ROWS),
    "totals": CLEAN + "Total,3995.875,,10\nMean,998.97,,\n",
    "footnote": CLEAN + "\nMeasured on the old rig\n",
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": ("Prüfstand 20 °C\n" + EUROPEAN).encode("cp1252"),
    "workbook": workbook(Data=TYPED),
    "workbook of text": workbook(Data=ROWS),
    "workbook with a title": workbook(Data=[["Bearings"], [], *([None, *row] for row in TYPED)]),
    "workbook with notes": workbook(Notes=[["Exported today"]], Data=TYPED),
}


@pytest.mark.parametrize("kind", SAME)
def test_a_saved_variant_gives_the_clean_sample(kind):
    assert contents(read(opened(SAME[kind]))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12.5\n7\n9", "12.5 7 9"),
        ("Zeit\n12,5\n7,25\n9,75", "12.5 7.25 9.75"),
        ("12,5\n7,25\n9,75", "12.5 7.25 9.75"),
        ("12,5\n7\n9,1", "12.5 7 9.1"),
        ("Life test 4\nhours\n12\n7", "12 7"),
        ("Life test, May\n\nZeit\n12,5\n7,5", "12.5 7.5"),
        ("hours\n(h)\n12\n7", "12 7"),
        ("x\n1 450\n980\n2 300", "1450 980 2300"),
        ("x\n1,450.25\n12.5", "1450.25 12.5"),
        ("x\n1.450\n0.982", "1.45 0.982"),
        ("x\n74.030\n74.002", "74.03 74.002"),
        ("id,x\na,1.450\nb,980", "1.45 980"),
        ("id;x\na;1,450\nb;980", "1.45 980"),
        ("12 7 9.5", "12 7 9.5"),
        ("12, 7, 9.5", "12 7 9.5"),
        ("# time status\n12 F\n7 S", "12 7+"),
        ("12,F\n7,S\n9,F", "12 7+ 9"),
        ("Bearings\n12;F\n7;S", "12 7+"),
        ('"x"\n"1" 4.5\n"2" 3', "4.5 3"),
        ('"time" "event"\n"1" 4.5 1\n"2" 3 0', "4.5 3+"),
        ("| x |\n|---|\n| 4 |\n| 5 |", "4 5"),
        ("Lot,5\n\ntime,event\n5,1\n8,0", "5 8+"),
        ("Time (h)  Status\n5  F\n8  S", "5 8+"),
        ("x\n-5\n−3\n≤2", "-5 -3 <2"),
        ("5", "5"),
    ],
)
def test_a_plain_file(text, expected):
    assert cells(read(opened(text))) == expected.split()


@pytest.mark.parametrize("row", ["A,12.5", "C,33.125", "D,2500"])
@pytest.mark.parametrize("bad", ["", "NaN", "n/a", "inf", "#DIV/0!", "about 12", "12 h", "1O.5", "ND", "1e999"])
def test_a_bad_value_names_its_row(row, bad):
    with pytest.raises(DataError, match=f"Row {'ABCD'.index(row[0]) + 2}: in column 'Time'"):
        read(opened(CLEAN.replace(row, row[:2] + bad)))


@pytest.mark.parametrize("bad", ["NaN", "n/a", "inf", "#N/A", "about 12", "12..5", "ND", "<LOD", "oops"])
def test_a_bad_first_value_is_not_taken_for_the_header(bad):
    with pytest.raises(DataError, match="Row 2"):
        read(opened(f"hours\n{bad}\n3\n4.5\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\n1.450\n980", "Row 2.*'1.450'.*--decimal"),
        ("time;status\n1.450;F\n2.300;S", "Row 2.*--decimal"),
        ("x\n1,450\n2,300", "Row 2.*--decimal"),
        ("x\n1.5\n2.5\n3,5", "Row 4.*--decimal"),
        ("12,1\n7,0\n9,1", "one number or two columns.*--decimal"),
        ("0,109\n1,65\n2,22", "one number or two columns"),
        ("time,status\n12,5,F\n7,5,S", "Row 2 has 3 cells"),
        ("id,x\na,5\nb,1,450\nc,7", "Row 3 has 3 cells"),
        ("id x y\na 5 6\nb 7\nc 1 2", "Row 3 has 2 cells"),
        ('x,note\n5,"open\n6,a\n7,b', "Row 2.*quotes"),
        ("x\n12.5\n7\n9\n28.5", "Row 5.*sum"),
        ("id,x\na,1\nb,2\n,3", "Row 4.*sum"),
        ("id,x\na,1\nb,2\nSubtotal,3\nc,7", "'Subtotal' .row 4.*--where.*--ignore"),
        ("x\n5\n6\nTotal: 11\n7", "Row 4"),
        ("hours\n", "no rows of numbers"),
        ("", "empty"),
        (" \n\n", "empty"),
        (bytes(range(256)), "not text.*CSV in UTF-8"),
        (CLEAN.encode("utf-16-le"), "no rows of numbers.*CSV in UTF-8"),
        (CLEAN.encode("utf-16-be"), "no rows of numbers.*CSV in UTF-8"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
        (b"\xd0\xcf\x11\xe0 and so on", "no password"),
        (workbook(Data=[["x"], [1], ["#DIV/0!"], [3]]), "Row 3.*#DIV/0!"),
        (workbook(Data=[[], ["x"], [1], [datetime.date(2024, 5, 1)], [3]]), "Row 4.*2024-05-01"),
        (workbook(Data=[["x"], [12.5], ["1.450"]]), "Row 3.*--decimal"),
        (workbook(A=TYPED, B=TYPED), "--sheet A.*--sheet B"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_doubtful_file_is_refused(content, message):
    with pytest.raises(DataError, match=message):
        read(opened(content))


def test_the_decimal_option_settles_doubt():
    assert cells(read(opened("x\n1.450\n980"), decimal=",")) == ["1450", "980"]
    assert cells(read(opened("x\n1.450\n980"), decimal=".")) == ["1.45", "980"]
    assert cells(read(opened("x\n1,450\n2,300"), decimal=".")) == ["1450", "2300"]
    assert cells(read(opened("12,1\n7,0"), decimal=",")) == ["12.1", "7"]
    assert cells(read(opened("12,1\n7,0"), decimal=".", status=2, failed=1)) == ["12", "7+"]
    assert cells(read(opened(workbook(Data=[[2.125], ["1.450"]])), decimal=",")) == ["2.125", "1450"]


def test_a_sheet_goes_by_name_or_position():
    book = workbook(First=[[1], [2]], Second=[[3.125], [4]])
    assert cells(read(opened(book), sheet="second")) == cells(read(opened(book), sheet=2)) == ["3.125", "4"]
    with pytest.raises(DataError, match="no sheet 'Third'"):
        read(opened(book), sheet="Third")


def test_the_notes_say_what_was_read_and_skipped():
    reading = read(opened("Bearings\n" + CLEAN.replace("\nB", "\n\nB") + "Total,3995.875,,10\n"))
    assert reading.rows.tolist() == [3, 5, 6, 7]
    assert reading.notes == (
        "Read 4 rows from column 'Time': 3 observed, 7 right-censored.",
        "In column 'Status', took 'F' as observed and 'S' as right-censored: 3 failures, 7 censored.",
        "Took column 'Count' as counts: 10 units.",
        "Did not use 'unit'.",
        "Skipped row 1 above the table: 'Bearings'.",
        "Skipped row 8 below the data, as totals or footnotes: 'Total'.",
        "Skipped 1 empty row: 4.",
    )
    assert reading.with_design("censored").notes == reading.notes


@pytest.mark.parametrize(
    ("text", "note"),
    [("x\n74.030\n74.002", "--decimal ,"), ("12,5\n7,25", "--decimal ."), ("x\n1\n2\n3", "sum of the others")],
)
def test_a_judgement_is_stated(text, note):
    assert any(note in sentence for sentence in read(opened(text)).notes)


def test_every_kind_of_source(tmp_path, monkeypatch):
    path = tmp_path / "données (2).CSV"
    path.write_text(CLEAN)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(opened(CLEAN.encode("utf-16"))))
    for kind in (path, str(path), "-", io.StringIO(CLEAN)):
        assert contents(read(kind)) == EXPECTED
    for kind in (tmp_path / "absent.csv", tmp_path, [1, 2], io.TextIOWrapper(opened(b"\xff"), "utf-8")):
        with pytest.raises(DataError):
            read(kind)


def test_sizes_are_limited(tmp_path, monkeypatch):
    far = workbook(Data=[[1], [2]])
    book = openpyxl.load_workbook(opened(far))
    book.active["XFD1000000"] = 1
    book.save(path := tmp_path / "far.xlsx")
    with pytest.raises(DataError, match="1,000,000 rows by 16,384 columns"):
        read(path)
    with zipfile.ZipFile(packed := io.BytesIO(far), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", " " * 200_000)
    monkeypatch.setattr(source, "MAX_BYTES", 100_000)
    path.write_text("1\n" * 60_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(opened(path.read_bytes())))
    for kind in (path, "-", opened(packed.getvalue())):
        with pytest.raises(DataError, match=r"limit of 0\.1 MB"):
            read(kind)


def test_users_text_is_escaped_and_cut_short():
    with pytest.raises(DataError) as error:
        read(opened("x\n1\n2\n\x1b[2J" + "y" * 5000))
    assert "\x1b" not in str(error.value)
    assert len(str(error.value)) < 250


PIECES = ["", "0", "1", "2", "1.450", "12,5", "13+", "<0.5", "(2, 20]", "1e308", "-3", "F", "S", "ND", "*", "TRUE", '"']
NAMES = ["time", "status", "count", "entry", "start", "end", "censored", "event", "qualifier", "Total", "id", "#", "n"]
TABLES = st.builds(
    lambda separator, rows: "\n".join(map(separator.join, rows)),
    st.sampled_from(",;\t |"),
    st.lists(st.lists(st.sampled_from(PIECES + NAMES) | st.text(max_size=4), max_size=4), max_size=6),
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={"column": st.just(1), "status": st.just(2), "failed": st.just("1"), "decimal": st.sampled_from(".,")},
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(TABLES | st.binary(max_size=60), OPTIONS)
def test_anything_gives_a_sample_or_a_data_error(content, options):
    for attempt in (
        lambda: [read(opened(content), **options)],
        lambda: read_groups(opened(content), 1).values(),
        lambda: [Sample(read_table(opened(content)).column(1))],
    ):
        try:
            results = attempt()
        except DataError:
            continue
        assert all(isinstance(result, Sample | DataError) for result in results)
