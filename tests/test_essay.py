"""Captions, tables and phrases say what their data says, and no more."""

import io

import fake_gpu
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import barrierlab as bl
from barrierlab import essay
from barrierlab.essay import figures, phrases
from barrierlab.essay.tables import table_markdown


@pytest.fixture
def shown(monkeypatch):
    """The figures and the Markdown that were displayed."""
    outputs = []

    def display(output, **_):
        outputs.append(output["text/markdown"] if isinstance(output, dict) else output)

    for module in (figures, phrases):
        monkeypatch.setattr(module, "display", display)
    return outputs


def timed(times, spread=0.0):
    """A sweep over 2, 8 and 32 blocks with these times, by barrier."""
    table = fake_gpu.sweep(times, participants=[2, 8, 32])
    ns = pd.Series([times[r.barrier][(2, 8, 32).index(r.participants)] for r in table.itertuples()])
    return table.assign(median_ns=ns, q1_ns=ns * (1 - spread), q3_ns=ns * (1 + spread))


def test_a_caption_names_the_loss_the_hidden_line_and_the_noisy_point(shown):
    table = timed(
        {
            "grid/cooperative": (1000, 1000, 1000),
            "grid/counter": (1001, 1001, 1001),
            "grid/tuned": (500, 990, 1250),
            "grid/unordered": (100, 100, 100),
        }
    )
    table.loc[(table["barrier"] == "grid/tuned") & (table["participants"] == 8), "note"] = "noisy"
    essay.figure(table, "participants", title="A title", logy=False)
    figure, caption = shown
    assert caption.splitlines() == [
        "`grid/tuned` is 2.00× as fast as `grid.sync` at 1 of 3 points, within the noise of it at "
        "1 of them and slower than it (0.80× as fast) at 1 of them.",
        "",
        "- **Loss:** `grid/tuned` is slower than `grid.sync` (0.80× as fast) at 32 blocks.",
        "- These lines overlap, and may hide one another: `grid/cooperative` and `grid/counter`.",
        "- Noisy: `grid/tuned` at 8 blocks.",
    ]
    (ring,) = (line for line in figure.axes[0].get_lines() if "noisy" in line.get_label())
    assert ring.get_xydata().tolist() == [[8, 990]]
    data = pd.read_csv(io.StringIO(figure._repr_mimebundle_()["text/csv"]))
    assert list(data["note"].dropna()) == ["noisy"]
    assert "| 8 | 990 † |" in table_markdown(table, "A caption.", ["participants", "median_ns"])
    essay.figure(bl.compare(table), "participants", "ratio", title="Ratios")
    assert "Noisy: `grid/tuned` at 8 blocks" in shown[-1]


def test_no_conclusion_is_drawn_within_the_noise():
    times = {"grid/cooperative": (1100, 1100, 1100), "grid/tuned": (1000, 1000, 1000)}
    assert "1.10× as fast" in essay.versus(timed(times), "grid/tuned")
    assert "is fastest" in essay.fastest(timed(times), participants=8)
    noisy = timed(times, spread=0.2)
    assert essay.versus(noisy, "grid/tuned") == "`grid/tuned` is within the noise of `grid.sync`."
    assert "`grid/tuned` and `grid.sync` are fastest" in essay.fastest(noisy, participants=8)
    assert essay.losses(noisy, "grid/cooperative") == []


def test_a_barrier_with_a_violation_wins_nothing():
    table = timed({"grid/cooperative": (900, 900, 900), "grid/tuned": (1, 1, 1)})
    table.loc[table.index[-1], ["status", "reason", "median_ns"]] = "failed", "stale data: x", None
    assert table["barrier"].iloc[-1] == "grid/tuned"
    assert essay.fastest(table, participants=2) == "`grid.sync` takes 900 ns."
    assert "not timed" in essay.versus(table, "grid/tuned")


def test_with_no_times_a_figure_says_why(shown):
    essay.figure(fake_gpu.sweep("cluster/tuned", "turing"), title="Clusters")
    assert len(shown) == 1 and "needs sm\\_90" in shown[0]


def test_a_table_of_rows_with_no_times_says_so():
    rows = fake_gpu.sweep("cluster/tuned", "turing")
    assert "Nothing was measured" in table_markdown(rows, "In ns.", ["width"], across="barrier")


def test_a_table_spreads_an_axis_across_its_columns():
    table = timed({"grid/cooperative": (1234.56, 2, 3.14159), "grid/tuned": (4, 5, 6)})
    assert table_markdown(table, "In ns.", ["barrier"], across="participants").splitlines() == [
        "In ns.",
        "",
        "| Contender | 2 blocks | 8 blocks | 32 blocks |",
        "| --- | --: | --: | --: |",
        "| `grid/cooperative` (`grid.sync`) | 1,235 | 2 | 3.14 |",
        "| `grid/tuned` | 4 | 5 | 6 |",
    ]


@pytest.mark.parametrize(
    ("values", "unit", "phrase"),
    [
        ([180.6, 181.2], "×", "181×"),
        ([4096, 4096], "PEs", "4,096 PEs"),
        ([8, float("nan"), 2], "PEs", "2 to 8 PEs"),
        ([0.5, 0.25], "%", "25% to 50%"),
    ],
)
def test_a_range_survives_its_data(values, unit, phrase):
    assert essay.span(values, unit) == phrase


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab1 <>&#*_`[]()!|\\~$:/.;", min_size=1).filter(str.strip))
def test_any_text_stays_text(text):
    parser, plain = MarkdownIt().enable(["table", "strikethrough"]), " ".join(text.split())
    (inline,) = parser.parseInline(essay.as_text(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", plain)]
    (inline,) = parser.parseInline(essay.code(text))
    assert [(token.type, token.content) for token in inline.children] == [("code_inline", plain)]
