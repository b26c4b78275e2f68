"""Each way of writing censoring and counts gives the right sample, or a question that names its flag."""

import io

import numpy as np
import pytest

from untwist import DataError
from untwist.files import read, read_groups, read_table


def opened(text):
    return io.StringIO(text.replace(" / ", "\n"))


def written(sample):
    counts = ("" if count == 1 else f"*{count:g}" for count in sample.counts)
    return " ".join(sample.cell(row) + count for row, count in enumerate(counts))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x / 9 / 13+ / >13 / <0.5 / <  6 / >.5", {}, "9 13+ 13+ <0.5 <6 0.5+"),
        ("x / <0,5 / 13,5+ / 2", {}, "<0.5 13.5+ 2"),
        ("(2, 20] / (20, 200]", {}, "(2, 20] (20, 200]"),
        ("Qualifier,Result / <,0.5 / ,2 / >,9", {}, "<0.5 2 9+"),
        (",Lead / <,0.5 / ,2 / =,9", {}, "<0.5 2 9"),
        ("Result,Lab flag / 0.5,U / 2,J / 9,", {}, "<0.5 2 9"),
        ("Result,Qualifier / <0.5, / 2,", {}, "<0.5 2"),
        ("Time,Censor,Frequency / 5,F,2 / 8,C,3", {}, "5*2 8+*3"),
        ("Start,End,Frequency / *,2,1 / 2,20,4 / 20,*,3 / 7,7,1", {}, "<2 (2, 20]*4 20+*3 7"),
        ("Start,End / 0,2 / 2,20", {}, "(0, 2] (2, 20]"),
        ("left,right / NA,2 / 2,Inf", {}, "<2 2+"),
        ("a,b / 1,2 / 2,", {"start": "a", "end": "b"}, "(1, 2] 2+"),
        ("Number in State,State F or S,State End Time,Subset ID / 2,F,50,1 / 3,S,80,1", {}, "50*2 80+*3"),
        ("State,Qty,Time to failure / F,2,50 / S,3,80", {}, "50*2 80+*3"),
        ("time,event / 5,1 / 8,0", {}, "5 8+"),
        ("time,event / 5,TRUE / 8,FALSE", {}, "5 8+"),
        ("time,dead / 5,T / 8,F", {}, "5 8+"),
        ("time,Failed? / 5,yes / 8,no", {}, "5 8+"),
        ("time,suspended / 5,0 / 8,1", {}, "5 8+"),
        ("time,result / 5,Failed / 8,Still running", {}, "5 8+"),
        ("time,status / 5,2 / 8,1 / 12,2", {"failed": 2}, "5 8+ 12"),
        ("time,status / 5,2 / 8,0 / 12,1", {"failed": [1, 2]}, "5 8+ 12"),
        ("time,status / 5,0 / 8,0", {"failed": 1}, "5+ 8+"),
        ("time,censor / 5,0 / 8,1", {"failed": "0"}, "5 8+"),
        ("time,c / 5,0 / 8,1", {"failed": "0"}, "5 8+"),
        ("time,mark / 5, / 8,x", {"status": "mark", "failed": ""}, "5 8+"),
        ("TcCB,Censored / 0.5,TRUE / 2,FALSE", {"censored_side": "left"}, "<0.5 2"),
        ("TcCB,Censored / 0.5,FALSE / 2,FALSE", {}, "0.5 2"),
        ("Arsenic,D_Arsenic / 0.5,0 / 2,1", {}, "<0.5 2"),
        ("Lead,D_Lead,Zinc,D_Zinc / 1,1,5,0 / 3,0,7,1", {"column": "zinc"}, "<5 7"),
        ("conc,detected / 0.5,no / 2,yes", {}, "<0.5 2"),
        ("time,count / 5,2 / 8,0 / 9,1", {}, "5*2 9"),
        ("defects,frequency / 0,9 / 1,4 / 2,1", {}, "0*9 1*4 2"),
        ("time,n / 5,2 / 8,3", {"count": "n"}, "5*2 8*3"),
        ("time,count / 5,2 / 8,3", {"ignore": "count"}, "5 8"),
        ("time,status / 5,1 / 8,0", {"ignore": ["STATUS"]}, "5 8"),
        ("time,event,sex,smoker / 5,1,1,0 / 8,0,2,1", {}, "5 8+"),
        ("time,status,failure mode / 5,F,wear / 8,S,none", {}, "5 8+"),
        ("status / 1 / 0 / 0 / 0", {}, "1 0 0 0"),
        ("id,failed / 1,1 / 2,0 / 3,0", {}, "1 0 0"),
        ("passed / TRUE / FALSE", {}, "1 0"),
        ("count / 4 / 0 / 7", {}, "4 0 7"),
        ("year,count / 1990,4 / 1991,0", {}, "4 0"),
        ("Year,Peak flow / 1990,610 / 1991,640", {}, "610 640"),
        ("date,flow / 2020-01-05,610 / 2021-03-02,640", {}, "610 640"),
        (",x / 0,4 / 1,7", {}, "4 7"),
        ("Serial No.,hours / 1017,4 / 2040,7", {}, "4 7"),
        ("name,height / Ann,160 / Max,180", {}, "160 180"),
        ("sex,height / F,160 / M,180", {}, "160 180"),
        ("Sample,2019,2020 / a,4,5 / b,7,9", {"column": "2020"}, "5 9"),
        ("year,inf,unem,gap / 1990,5.5,4,1 / 1991,2.5,7,3", {"column": "inf"}, "5.5 2.5"),
        ("crime,poor,x,city / 4,1,2.5,city / 7,5,3.5,state", {"column": "x"}, "2.5 3.5"),
        ("25C,50C / 4,5 / 7,9", {"column": "50c"}, "5 9"),
    ],
)
def test_a_layout(text, options, expected):
    assert written(read(opened(text), **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,status / 5,2 / 8,1 / 12,2", {}, "'2', '1'.*--failed"),
        ("time,status / 5,1 / 8,0", {}, "--failed"),
        ("time,status / 5,1 / 8,1", {}, "--running"),
        ("time,event / 5,1 / 8,2", {}, "--failed"),
        ("time,cens / 5,1 / 8,0", {"censored_side": "right"}, "--failed"),
        ("time,censored / 5,1 / 8,0", {}, "--failed"),
        ("time,z / 5,1 / 8,0 / 9,1", {}, "--status z.*--ignore z"),
        ("time,z / 5,1 / 8,0 / 9,1", {"column": "time"}, "--status z"),
        ("time,remark / 5, / 8,still running at the end", {}, "--status remark"),
        ("TcCB,Censored / 0.5,TRUE / 2,FALSE", {"status": 2}, "--censored-side"),
        ("TcCB,Censored / 0.5,TRUE / 2,FALSE", {"failed": "FALSE"}, "--censored-side"),
        ("Lead (mg/L),status / 0.5,0 / 2,1", {"failed": 1}, "--censored-side"),
        ("time,status / 5,F / 8,S", {"failed": "X"}, "--failed is 'x'"),
        ("time,status / 5,F / 8,Failed / 9,S", {"failed": "F"}, "Row 3"),
        ("time,status / 5,0 / 8,-1 / 9,1", {"failed": 0}, "Row 3"),
        ("time,status / 5,1 / 8,NaN / 9,0", {"failed": 1}, "Row 3.*missing"),
        ("time,status / 5,F / 8, / 9,S", {}, "Row 3.*missing"),
        ("time,status / 5,F / 8,Q / 9,S", {}, "Row 3.*'Q'"),
        ("time,status / 5+,F / 9,S", {}, "Row 2.*contradicts"),
        ("time,event,censored / 5,1,0 / 8,0,1", {}, "Each of.*--ignore"),
        ("time,failed / 5, / 8,", {}, "--running ''"),
        ("price,quantity / 1.5,20 / 2.5,7", {}, "--count quantity"),
        ("x / 2 / ND / 3", {}, "Row 3.*detection limit"),
        ("time,n / 5,2 / 8,3", {}, "--count n"),
        ("time,failures / 5,4 / 8,3", {}, "--count failures"),
        ("time,count / 5,2 / 8,2.5", {}, "Row 3.*whole"),
        ("time,count / 5 h,2 / 8 h,3", {}, "Row 2.*'5 h'"),
        ("time,count / ,2 / ,3", {}, "Row 2.*blank"),
        ("a,b / 5.5,7 / 8,3", {}, "--column a.*--column b.*--stack"),
        ("0\t109 / 1\t65 / 2\t22", {}, "--column"),
        ("id,colour / 1,red / 2,blue", {}, "--column"),
        ("start,stop,z / 0,5,1 / 2,8,0", {"status": "z", "failed": 1}, "--entry start"),
        ("week,count / 1,3 / 2,5 / 3,0", {}, "--column"),
        ("low,high / 5,7 / 3,9", {}, "--start low --end high"),
        ("start,stop,event / 0,5,1 / 2,8,0", {}, "--entry start --column stop"),
        ("start,stop,event / 0,5,1 / 2,8,0", {"column": "stop"}, "--entry start"),
        ("Start,End / 1,2 / 9,3", {}, "Row 3.*before it starts"),
        ("x / 1 / 2", {"column": "y"}, "no column 'y'.*--column"),
        ("x,X  / 1,3 / 2,5", {"column": "x", "count": "x"}, "two roles"),
        ("x,x / 1,3 / 2,5", {"column": "x"}, "position"),
        ("x / 1 / 2", {"failed": 1}, "--status"),
        ("x / 1 / 2", {"start": "x"}, "--start and --end"),
        ("x / 1 / 2", {"censored_side": "up"}, "'right' or 'left'"),
    ],
)
def test_a_question(text, options, message):
    with pytest.raises(DataError, match=message):
        read(opened(text), **options)


def test_the_notes_say_how_codes_were_taken():
    notes = " ".join(read(opened("time,status / 5,2 / 8,1 / 12,2 / 20,1 / 31,2"), failed=2).notes)
    assert "3 failures, 2 censored" in notes
    assert "--censored-side left" in notes


def test_late_entry():
    assert read(opened("entry,time,event / 0,5,1 / 2,8,0")).entry.tolist() == [0, 2]
    reading = read(opened("start,stop,event / 0,5,1 / 2,8,0"), entry="start", column="stop")
    assert (written(reading), reading.entry.tolist()) == ("5 8+", [0, 2])


def test_a_bad_cell_stops_only_its_group():
    groups = read_groups(opened("Lot,time,status / B,5,F / A,oops,F / B,8,S / C,3,Q / D,4,F / ,6,F"), "lot")
    assert list(groups) == ["B", "A", "C", "D", "(blank)"]
    assert (written(groups["B"]), written(groups["D"])) == ("5 8+", "4")
    assert "1 failure, 1 censored" in groups["B"].notes[1]
    assert [str(groups[label])[:5] for label in "AC"] == ["Row 3", "Row 5"]
    assert "row 7" in str(groups["(blank)"])


def test_groups_may_look_like_a_status_or_a_total():
    assert written(read_groups(opened("z,x / 0,5 / 1,8 / 0,7"), "z")["0"]) == "5 7"
    assert written(read_groups(opened("part,x / Total,5 / Dissolved,2 / Total,9"), "part")["Total"]) == "5 9"


def test_labels_written_once_for_a_block_are_refused():
    with pytest.raises(DataError, match="rows 3, 5"):
        read_groups(opened("lot,x / A,5 / ,8 / B,7 / ,9"), "lot")


def test_a_table_gives_columns_and_an_aligned_sample():
    table = read_table(opened("Test / Hours;Temp;Oil;z;Count / 90;20,5;a;1;1 / 70;30;b;0;0 / 64+;40;a;1;2"))
    assert table.names == ("Hours", "Temp", "Oil", "z", "Count")
    assert table.column("temp").tolist() == [20.5, 30, 40]
    assert table.column("OIL").tolist() == ["a", "b", "a"]
    assert "'Test'" in table.notes[0]
    sample = table.sample(column="hours", predictors=("temp", "z"))
    assert written(sample) == "90 64+*2"
    assert table.column("temp")[np.isin(table.rows, sample.rows)].tolist() == [20.5, 40]
    assert written(table.sample(column="hours", predictors=("z", "count"))) == "90 70 64+"


@pytest.mark.parametrize("cells", ["1 x 3", "1 #REF! 3", "1 2+ 3", "a NA b", "1  3"])
def test_a_bad_predictor_names_its_row(cells):
    table = read_table(opened("y,x / " + " / ".join(f"5,{cell}" for cell in cells.split(" "))))
    with pytest.raises(DataError, match="Row 3"):
        table.column("x")
