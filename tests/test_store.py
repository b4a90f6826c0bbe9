import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fake_disk
import fake_gpu
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import barrierlab as bl
from barrierlab.results import schema, store


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return fake_gpu.sweep(
        ["grid/counter", "grid/cooperative"], participants=[2, 32, 70000], placement=["varied", 256]
    )


def test_a_table_comes_back_sorted_with_its_types_and_metadata(table):
    path = bl.save(table, "mine")
    loaded = bl.load("mine")
    assert path.parts[:2] == ("runs", "test-card")
    assert list(loaded["participants"][:6]) == [2, 2, 32, 32, 70000, 70000]
    assert list(loaded["placement"][:2]) == [256, "varied"]
    assert loaded["median_ns"].sum() == pytest.approx(table["median_ns"].sum(), rel=1e-3)
    assert loaded.loc[loaded["status"] == "skipped", "median_ns"].isna().all()
    assert loaded.attrs["metadata"]["date"].startswith("2020") and not loaded["stale"].any()


def test_no_run_overwrites_another_and_the_newest_is_loaded(table):
    with ThreadPoolExecutor() as pool:
        paths = list(pool.map(lambda _: bl.save(table, "mine"), range(6)))
    assert len(set(paths)) == 6
    bl.save(table[:1], "mine")
    assert len(bl.load("mine")) == 1
    with pytest.raises(bl.LabError, match="never overwritten"):
        bl.save(table[:1], paths[0])
    assert len(bl.load(paths[0])) == len(table)


def test_a_row_from_other_code_is_stale(table):
    table.loc[table["barrier"] == "grid/counter", "source_hash"] = "h0000000"
    loaded = bl.load(bl.save(table, "mine"))
    assert set(loaded.loc[loaded["stale"], "barrier"]) == {"grid/counter"}


def rewritten(text, change=lambda rows: rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(change(list(csv.reader(io.StringIO(text)))))
    return out.getvalue()


SPREADSHEETS = {
    "bom and crlf": lambda text: "\ufeff" + rewritten(text),
    "quoted": lambda text: rewritten(text, quoting=csv.QUOTE_ALL),
    "columns reversed": lambda text: rewritten(text, lambda rows: [row[::-1] for row in rows]),
    "rows reversed": lambda text: rewritten(text, lambda rows: rows[:1] + rows[:0:-1]),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n,,,\n\n"),
    "empty column": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: "Barrier latency, by device\nmeasured on Monday,,\n\n" + text,
    "capitalised": lambda text: rewritten(text, lambda rows: [map(str.title, rows[0]), *rows[1:]]),
    "upper case": lambda text: rewritten(text, lambda rows: [map(str.upper, rows[0]), *rows[1:]]),
    "number format": lambda text: text.replace(",256,0,", ",256.00,0.0,"),
}


@pytest.mark.parametrize("mangle", SPREADSHEETS.values(), ids=SPREADSHEETS)
def test_a_trip_through_a_spreadsheet_changes_nothing(table, mangle):
    path = bl.save(table, "mine")
    clean = bl.load(path)
    path.write_text(mangle(path.read_text()), newline="")
    pd.testing.assert_frame_equal(bl.load(path), clean)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: rewritten(text, delimiter=";"), "semicolons"),
        (lambda text: text.replace("879.1", '"879,1"'), "line 2: median_ns '879,1'.*decimal point"),
        (lambda text: text[:-30], "line 13: .* cells under"),
        (lambda text: "", "is empty"),
        (lambda text: text.replace("median_ns", "median"), "lacks median_ns"),
        (lambda text: text.replace(",ok,", ",fine,"), "status 'fine'"),
        (lambda text: text.replace(",ok,", ",hung,"), "cannot have a time"),
    ],
)
def test_a_damaged_table_is_refused_by_its_cause(table, damage, message):
    path = bl.save(table, "mine")
    path.write_text(damage(path.read_text()))
    with pytest.raises(bl.LabError, match=message):
        bl.load(path)


@pytest.mark.parametrize(
    ("text", "message"), [(json.dumps({"format": 99}), "format 99, newer"), ("{", "damaged")]
)
def test_bad_metadata_is_refused(table, text, message):
    bl.save(table, "mine").with_suffix(".json").write_text(text)
    with pytest.raises(bl.LabError, match=message):
        bl.load("mine")


def test_a_save_that_died_early_hides_no_other_run(table):
    first = bl.save(table, "mine")
    (first.parents[1] / "later").mkdir()
    (first.parents[1] / "later" / "mine.json").touch()
    assert len(bl.load("mine")) == len(table)


def test_unknown_and_unsafe_names_are_refused(table):
    bl.save(table, "mine")
    with pytest.raises(bl.LabError, match="its studies: mine"):
        bl.load("mien")
    with pytest.raises(bl.LabError, match="cannot name a study"):
        bl.save(table, "../mine")


def test_a_mistyped_study_lists_the_recorded_ones(table):
    with pytest.raises(bl.LabError, match=r"its studies: .*grid_latency"):
        bl.load("grid_latncy")


def test_a_run_of_ones_own_hides_no_recorded_run_that_is_named(table):
    recorded = store.locate("floor", None)
    bl.save(table, "floor")
    assert set(bl.load("floor")["device"]) == set(table["device"])
    pd.testing.assert_frame_equal(bl.load("floor", run=recorded.parent.name), bl.load(recorded))


def test_the_card_with_most_studies_is_loaded_unless_another_is_named(table):
    bl.save(table, "mine")
    bl.save(table, "more")
    bl.save(table.assign(device="Other Card"), "mine")
    assert set(bl.load("mine")["device"]) == {"Test Card"}
    assert set(bl.load("mine", device="other")["device"]) == {"Other Card"}


def test_a_study_loads_from_inside_its_runs_folder(table, monkeypatch):
    monkeypatch.chdir(bl.save(table, "mine").parent)
    assert len(bl.load("mine", results=".")) == len(table)


ROW = fake_gpu.sweep("grid/counter", participants=2)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("=+-@' ,\";\n<é1a").map(str.strip))
def test_text_stays_text(reason):
    text = schema.to_csv(ROW.assign(reason=reason))
    cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert schema.from_csv(text, "test")["reason"][0] == reason


def test_the_newer_save_is_loaded_whatever_its_metadata(table):
    bl.save(table, "mine")
    joined = pd.concat([table, fake_gpu.sweep("grid/flags", participants=2)])
    joined.attrs = {}
    bl.save(joined, "mine")
    assert len(bl.load("mine")) == len(table) + 1
    table.attrs["metadata"]["date"] = "2001-01-01T00:00:00+00:00"
    bl.save(table[:3], "mine")
    assert len(bl.load("mine")) == 3


def test_other_files_among_the_runs_are_passed_over(table):
    path = bl.save(table, "mine")
    (path.parent / "notes.csv").write_bytes(b"day;weather\n1;sch\xf6n\n")
    (path.parent / "notes.json").write_text("[1, 2]")
    (path.parents[2] / "mine.csv").write_text("a,b\n1,2\n")
    (path.parent / "folder.csv").mkdir()
    assert store.tables_under(store.MEASURED) == [path]
    assert len(bl.load("mine")) == len(table)


@pytest.mark.parametrize("failing", [1, 2])
def test_a_save_on_a_full_disk_leaves_nothing_and_can_be_tried_again(table, tmp_path, failing):
    with fake_disk.full_after(failing - 1), pytest.raises(bl.LabError, match="No space left"):
        bl.save(table, "mine.csv")
    assert list(tmp_path.iterdir()) == []
    assert len(bl.load(bl.save(table, "mine.csv"))) == len(table)


@pytest.mark.parametrize("theirs", ["mine.csv", "mine.json"])
def test_a_save_beside_a_users_file_of_that_name_keeps_it(table, tmp_path, theirs):
    (tmp_path / theirs).write_text("theirs")
    with pytest.raises(bl.LabError, match="never overwritten"):
        bl.save(table, "mine.csv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {theirs: "theirs"}


def test_a_tunable_keeps_its_capitals(table):
    assert "Radix" in bl.load(bl.save(table.assign(Radix=2), "mine"))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("format_1/*/*/*.csv")), ids=lambda path: path.stem
)
def test_results_of_format_1_open_whole(path):
    loaded, plain = bl.load(path), pd.read_csv(path)
    assert {*loaded} == {*plain, "stale"} and len(loaded) == len(plain)
    for name in plain.select_dtypes("number").dropna(axis=1, how="all"):
        assert sorted(loaded[name].dropna()) == sorted(plain[name].dropna())
    card = store.card_of(loaded.attrs["metadata"], path)
    assert (card.target, card.warp_size, card.sm_count) == ("sm_90", 32, 132)
