"""No row of data is lost above the table, and a preamble is passed or named."""

import io

import pytest
from test_files import cells, opened, workbook

from untwist import DataError
from untwist.cli import main
from untwist.files import read, read_groups, read_table

EXCUSES = ["dry", "no result", "load cell fault", "timed out", "NA", "NM", "-", "(lost)", "over limit", "censored"]


@pytest.mark.parametrize("bad", EXCUSES)
@pytest.mark.parametrize(
    "layout",
    [
        "Pipe,Wall loss\nNorth,{}\nSouth,3\nEast,4.5",
        "Pipe,Wall loss\n\nNorth,{}\nSouth,3\nEast,4.5",
        "Survey of May\n\nPipe;Wall loss\nNorth;{}\nSouth;3\nEast;4,5",
        "Wall loss,Seen by\n{},Ann\n3,Bob\n4.5,Eve",
        "Wall loss,\n{},Ann\n3,\n4.5,",
        ",Wall loss\nNorth,{}\nSouth,3\nEast,4.5",
        "Wall loss\n{}\n3\n4.5",
        "Wall loss (mm)\n\n{}\n3\n4.5",
        "Wall loss\n\n{}\n\n3\n\n4.5",
    ],
)
def test_a_bad_first_value_is_refused_in_its_own_row(layout, bad):
    row = layout[: layout.index("{")].count("\n") + 1
    with pytest.raises(DataError, match=f"Row {row}: in column 'Wall loss"):
        read(opened(layout.format(bad)))


@pytest.mark.parametrize(
    "text",
    [
        "P-1,dry\nP-2,3\nP-3,4.5",
        "A,dry\nB,3\nC,4.5",
        "2024-05-01,dry\n2024-06-01,3\n2024-07-01,4.5",
        "North,did not fail\nSouth,3\nEast,4.5",
        "North,\nSouth,3\nEast,4.5",
        "not sampled\n3\n4.5",
        "ND\ndry\n3\n4.5",
    ],
)
def test_a_bad_first_value_with_no_header_is_refused(text):
    with pytest.raises(DataError, match="Row 1: in column"):
        read(opened(text))


@pytest.mark.parametrize("row", ["A,", "S,-", "N,m"])
def test_a_label_that_spells_a_unit_is_no_row_of_units(row):
    with pytest.raises(DataError, match="Row 2"):
        read(opened(f"Pipe,Loss\n{row}\nSouth,3\nEast,4.5"))


def test_data_above_a_longer_row_are_not_details():
    with pytest.raises(DataError, match="Row 2"):
        read(opened("North,7,\nWest,dry,see log\nSouth,3,ok\nEast,4.5,ok"))


def test_outcomes_with_no_header_keep_their_first_row():
    assert cells(read(opened("Ann,TRUE\nBob,FALSE\nEve,TRUE"), header="no")) == ["1", "0", "1"]


@pytest.mark.parametrize(
    "text",
    [
        "Survey of May\n\nloss\n3\n4.5",
        "pipe,loss\n-,-\nN,3\nS,4.5",
        "Date:,2024-05-01\nBy:,Ann\npipe,loss\nN,3\nS,4.5",
        "Lot,5\n\npipe,loss,by\nN,3,Ann\nS,4.5,Bob",
        "pipe,loss\n,(thou)\nN,3\nS,4.5",
        "loss\n(mm)\n3\n4.5",
        "Survey\npipe,loss\n,[mm]\nN,3\nS,4.5",
        "Survey, May\npipe,loss,by\nN,3,Ann\nS,4.5,Bob",
        '# "Survey\n#\n# of May\nloss\n3\n4.5',
        "# a line, with 5 words\n" * 300 + "pipe\tloss\n5s\t8n\nN\t3\nS\t4.5",
        "# Survey\n# pipe,loss\nN,3\nS,4.5",
    ],
    ids=lambda text: text[:30],
)
def test_a_clear_preamble_needs_no_option(text):
    assert cells(read(opened(text), column="loss")) == ["3", "4.5"]


@pytest.mark.parametrize(
    "preamble",
    ["Gauge,7,2.5\nProbe,2,1.1\n", 'Gauge "A\n"open,\n', "Gauge,left\nProbe,long\n", "7\n2.5\n", "a,b,c,4\n\n"],
)
@pytest.mark.parametrize("options", [{}, {"column": "loss"}])
def test_an_unclear_preamble_names_skip_which_passes_it(preamble, options):
    text = preamble + "pipe,loss\nN,3\nS,4.5\n"
    with pytest.raises(DataError, match="--skip"):
        read(opened(text), **options)
    reading = read(opened(text), skip=2, **options)
    assert (cells(reading), reading.rows.tolist()) == (["3", "4.5"], [4, 5])
    assert "Skipped the first 2 rows, as asked." in reading.notes


def test_skip_is_not_advised_where_it_would_lose_data():
    with pytest.raises(DataError) as error:
        read(opened("hours\n3\nND\n4"))
    assert "--skip" not in str(error.value)


def test_every_reader_takes_skip(tmp_path, capsys):
    rows = [["Rig", 2, 85], [], ["lot", "x"], ["A", 3], ["A", 5], ["B", "bad"]]
    text = "\r\n".join(",".join(map(str, row)) for row in rows)
    for content in (text, workbook(Data=rows)):
        assert read_table(opened(content), skip=1).rows.tolist() == [4, 5, 6]
        groups = read_groups(opened(content), "lot", skip=2)
        assert (cells(groups["A"]), str(groups["B"])[:5]) == (["3", "5"], "Row 6")
    (path := tmp_path / "x.csv").write_text("1,2,3\nx\n3.1\n5.2\n4.4\n")
    assert main(["infer", str(path), "--model", "normal", "--skip", "1"]) == 0
    assert "Read 3 rows" in capsys.readouterr().out


@pytest.mark.parametrize("skip", [-1, 1.5, "2", True, 3, 1000, 10**30])
def test_a_bad_skip(skip):
    with pytest.raises(DataError, match="--skip"):
        read(io.StringIO("x\n1\n2"), skip=skip)


@pytest.mark.parametrize("name", ["Kosten €", "Größe", "µm", "Durée"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_short_file_keeps_its_name(name, encoding):
    assert read_table(opened(f"{name}\n7\n91\n".encode(encoding))).names == (name,)


def test_a_name_that_is_also_an_outcome_is_not_counted_as_one():
    with pytest.raises(DataError, match="Row 1 could be a header or data: 'Pass'"):
        read(io.StringIO("Pass\npass\nfail\npass"))
    assert read(io.StringIO("Pass\nPass\nFail\nPass")).n == 4
    groups = read_groups(io.StringIO("Lot,Pass\nA,Pass\nA,Fail\nB,Pass"), by="Lot", column="Pass", header="yes")
    assert {name: each.n for name, each in groups.items()} == {"A": 2, "B": 1}


@pytest.mark.parametrize(
    ("first", "other"), [("treated", "control"), ("treated", "no drug"), ("Test", "Reference"), ("CASE", "CONTROL")]
)
def test_a_first_row_whose_label_is_like_a_name_is_not_lost(first, other):
    rows = f"{first},pass\n{other},fail\n{other},pass"
    with pytest.raises(DataError, match="Row 1 could be a header or data"):
        read_table(opened(rows.encode()))
    groups = read_groups(io.StringIO("arm,result\n" + rows), by="arm")
    assert {name: each.n for name, each in groups.items()} == {first: 1, other: 2}
