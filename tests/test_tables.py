"""Delimited text: every way of saving a table gives its numbers, or names what is wrong."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from counterlight.errors import SettingsError
from counterlight.tables import read_table, read_text, reading


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(3, 30), st.integers(2, 6)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,", " .", " ,"]),
    form=st.sampled_from([".2f", ".4f", ".5e"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    extras=st.sets(st.sampled_from(["header", "title", "padding", "gap", "sep", "label"])),
)
def test_every_way_of_saving_gives_the_same_table(
    saved, seed, shape, marks, form, quoting, ending, encoding, extras
):
    separator, point = marks
    values = np.random.default_rng(seed).normal(0, 30, shape)
    rows = [[format(value, form) for value in row] for row in values]
    expected = np.array(rows, float)
    rows = [[cell.replace(".", point) for cell in row] for row in rows]
    names = [f"Phase {index} (µrad)" for index in range(shape[1])]
    labels = ["cat" if index % 2 else "sea, lion" for index in range(shape[0])]
    if "label" in extras:
        names, rows = ["Kind", *names], [[a, *row] for a, row in zip(labels, rows, strict=True)]
    blank = [""] * len(names) if separator != " " else []
    if "gap" in extras:
        rows.insert(2, blank)
    if "header" in extras:
        rows.insert(0, names)
    if "title" in extras:
        rows[:0] = [["Bench 2, after alignment", *blank[1:]], blank]
    if "padding" in extras and separator != " ":
        rows = [[*row, "", ""] for row in [*rows, blank]]
    text = io.StringIO(newline="")
    if "sep" in extras:
        text.write(f"sep={separator}{ending}")
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)

    table = read_table(saved(text.getvalue().encode(encoding)))

    assert table.header == (tuple(map(str.casefold, names)) if "header" in extras else None)
    assert table.titles == (("Bench 2, after alignment",) if "title" in extras else ())
    np.testing.assert_array_equal(table.numbers(range("label" in extras, table.width)), expected)
    if "label" in extras:
        assert table.texts(0) == labels


@pytest.mark.parametrize(
    ("text", "header", "numbers"),
    [
        ("0,0\n1,4\n2,9", None, [[0, 0], [1, 4], [2, 9]]),
        ("a, b\n1, 2", ("a", "b"), [[1, 2]]),
        ("a,\tb\n1,\t2", ("a", "b"), [[1, 2]]),
        ("Y/X,0,1,2\n0,5,6,7\n1,8,9,1", ("y/x", "0", "1", "2"), [[0, 5, 6, 7], [1, 8, 9, 1]]),
        ("Y/X;0,0;1,0\n0;5;6\n1;8;9", ("y/x", "0,0", "1,0"), [[0, 5, 6], [1, 8, 9]]),
        ("# made on Monday\n# a b\n1.5   2\n# paused\n 3\t4", ("a", "b"), [[1.5, 2], [3, 4]]),
        ("a\t\tb\n1\t\t\t2\n300\t\t4", ("a", "b"), [[1, 2], [300, 4]]),
        ("phase\n0,05\n1,5", ("phase",), [[0.05], [1.5]]),
        ("sep=;\nphase\n0,5\n1,5", ("phase",), [[0.5], [1.5]]),
        ("a;b\n1.234,5;−2\n1.000;3,5", ("a", "b"), [[1234.5, -2], [1000, 3.5]]),
        ('a,b\n"1,234.5",2\n"1,000",3.5', ("a", "b"), [[1234.5, 2], [1000, 3.5]]),
        ("a;b\n1,234;2", ("a", "b"), [[1.234, 2]]),
        ("Wavelength,780\nmode,size\n4,0.1\n5,0.2", ("mode", "size"), [[4, 0.1], [5, 0.2]]),
        ("grey,phase\n-,rad\n0,0.5", ("grey", "phase"), [[0, 0.5]]),
        (";a;;b\n;1;;2\n;3;;4", ("a", "b"), [[1, 2], [3, 4]]),
        ('"two\nlines",b\n1,2', ("two lines", "b"), [[1, 2]]),
    ],
)
def test_forms_that_instruments_and_people_write(saved, text, header, numbers):
    table = read_table(saved(text))
    assert (table.header, table.numbers().tolist()) == (header, numbers)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\na,b\n1,2\n\n3,\n5,6", r"row 6, column 2 \(b\) is empty"),
        ("sep=;\n;a;b\n;1;2\n;x;4\n;5;6", r"row 4, column 2 \(a\) holds 'x'"),
        ('"two\nlines",b\n1,2\n3,nan\n5,6', r"row 4, column 2 \(b\) holds 'nan'"),
        ("1,x\n3,4\n5,6", "row 1, column 2 holds 'x'"),
        ("a,b\nn/a,n/a\n3,4\n5,6", r"row 2, column 1 \(a\) holds 'n/a'"),
        ("a,b\n1,1e999\n3,4", "holds '1e999'"),
        ("a,b\n1,1_0\n3,4", "holds '1_0'"),
        ("a,b\n" + "1,2\n" * 600 + "3,x", "row 602, column 2"),
        ("a,b,c\n1,2,3\n4,5", "2 of 3 cells in row 3, so it may be cut short"),
        ("a,b\n1,2\n3,4,5\n6,7", "row 3 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5", "row 2 has 4 cells"),
        ("1 2 3\n4 6\n7 8 9", "row 2 has 2 cells"),
        ('a,b\n1,"2\n3,4', "row 2 has a cell that does not end"),
        ("a;b\n1,5;2\n3;4.5", "row 2.* decimal comma, but .*row 3.* decimal point"),
        ("a\tb\n1,234\t2", "decimals or thousands"),
        ("a;b\n1.234;2,5", "decimals or thousands"),
        ("phase\n0,5\n1,5", "one number or two"),
        ("a,b\n", "no rows of data"),
        (";;\n;;\n", "no rows of data"),
        ("", "is empty"),
        (b"PK\x03\x04\x14\x00", "binary"),
        ("µ,b\n1,2".encode("latin-1"), "Save it as UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_faults_are_named(saved, content, message):
    with pytest.raises(SettingsError, match=message):
        read_table(saved(content)).numbers()


def test_a_bad_first_row_is_not_taken_for_a_header(saved):
    table = read_table(saved("x,cat\n1.5,dog\n2.5,cat\n"))
    with pytest.raises(SettingsError, match="row 1, column 1 holds 'x'"):
        table.numbers([0])


def test_columns_are_found_by_name(saved):
    table = read_table(saved("Grey  Level,PHASE,gray\n1,2,3\n"))
    assert (table.column("phase"), table.find("grey level"), table.find("size")) == (1, 0, None)
    with pytest.raises(SettingsError, match=r"no column named 'size'.*grey level, phase"):
        table.column("size")
    with pytest.raises(SettingsError, match=r"column 1 .* and column 3"):
        table.column("grey level", "gray")


def test_limits(saved, tmp_path, monkeypatch):
    with pytest.raises(SettingsError, match="not a file"):
        read_text(tmp_path)
    with pytest.raises(SettingsError, match="12 bytes, and the limit is 11"):
        read_table(saved("1,2\n" * 3), max_bytes=11)
    monkeypatch.setattr(reading, "MAX_ROWS", 3)
    monkeypatch.setattr(reading, "MAX_COLUMNS", 3)
    assert read_table(saved("1,2,3\n" * 3)).numbers().shape == (3, 3)
    for text, message in (("1,2\n" * 4, "3 rows"), ("1,2,3,4", "3 col"), ("1 2 3 4", "3 col")):
        with pytest.raises(SettingsError, match=message):
            read_table(saved(text))
    monkeypatch.setattr(reading, "MAX_CELLS", 8)
    with pytest.raises(SettingsError, match="8 cells"):
        read_table(saved("1,2,3\n" * 3))


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*'01.,;"#-e \t\n\n', "25", "a", "sep=", "²"]), max_size=30))
def test_any_text_gives_finite_numbers_or_a_message(saved, pieces):
    try:
        table = read_table(saved("".join(pieces)))
        numbers = table.numbers()
    except SettingsError:
        return
    assert numbers.shape == (len(table), table.width)
    assert numbers.size and np.isfinite(numbers).all()
