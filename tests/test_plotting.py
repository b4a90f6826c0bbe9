import fake_gpu
import matplotlib.pyplot as plt
import pytest

import barrierlab as bl
from barrierlab.results import store

PAIR = ["grid/counter", "grid/cooperative"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def lines(ax):
    return {line.get_label(): line for line in ax.get_lines()}


def test_a_line_holds_its_barriers_times_and_the_figure_names_card_and_date():
    table = fake_gpu.sweep(PAIR, participants=[32, 2, 8])
    ax = bl.plot(table, x="participants")
    counter = table[table["barrier"] == "grid/counter"].sort_values("participants")
    assert list(lines(ax)["grid/counter"].get_ydata()) == list(counter["median_ns"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("blocks", "latency per round (ns)")
    assert ax.figure.get_supxlabel().startswith("Test Card · 2020-02-03")
    assert ax.figure._repr_mimebundle_()["text/csv"].count("\n") == 7


def test_a_whole_launch_is_not_labelled_as_a_round():
    ax = bl.plot(fake_gpu.sweep(PAIR, participants=2, rounds_per_launch=[1, 3]))
    assert ax.get_ylabel() == "time of the launch (ns)"


def test_other_axes_become_panels_and_tunables_lines():
    table = fake_gpu.sweep(PAIR, participants=[2, 8], skew_ns=[0, 100], backoff_ns=[0, 50])
    panels = bl.plot(table).figure.axes
    assert [ax.get_title("left") for ax in panels] == [
        "0 ns of arrival skew",
        "100 ns of arrival skew",
    ]
    assert set(lines(panels[0])) == {
        "grid/cooperative (grid.sync)",
        "grid/counter, 0 ns of sleep between polls",
        "grid/counter, 50 ns of sleep between polls",
    }


def test_the_tuned_barrier_keeps_its_look_and_no_two_look_alike():
    def looks(barriers):
        drawn = lines(bl.plot(fake_gpu.sweep(barriers, participants=[2, 8])))
        return {name: (line.get_color(), line.get_marker()) for name, line in drawn.items()}

    family = looks(["grid/*", "launch/*"])
    assert len(set(family.values())) == len(family)
    assert looks("grid/tuned")["grid/tuned"] == family["grid/tuned"]


def test_labels_say_what_orders_less_is_stale_or_failed():
    table = fake_gpu.sweep(PAIR, participants=[2, 8])
    is_counter = table["barrier"] == "grid/counter"
    table = table.assign(stale=is_counter, orders=table["orders"].mask(is_counter, "nothing"))
    table.loc[0, ["status", "median_ns"]] = "hung", None
    ax = bl.plot(table, x="participants")
    assert set(lines(ax)) == {
        "grid/cooperative (grid.sync)",
        "grid/counter (orders nothing; stale)",
    }
    assert "hung at some points: grid/counter" in ax.figure.get_supxlabel().replace("\n", " ")


def test_one_point_gives_dots_and_any_name_can_be_drawn():
    table = fake_gpu.sweep(PAIR, participants=2).replace({"grid/counter": r"_my $\oops$"})
    ax = bl.plot(table)
    ax.figure.canvas.draw()
    assert len(ax.get_yticklabels()) == 2
    table = fake_gpu.sweep(PAIR, participants=[2, 8]).replace({"grid/counter": "_mine"})
    assert len(bl.plot(table).figure.legends[0].get_texts()) == 2


def test_nothing_to_draw_is_an_error_with_its_cause():
    with pytest.raises(bl.LabError, match="no column 'size'"):
        bl.plot(fake_gpu.sweep(PAIR), x="size")
    with pytest.raises(bl.LabError, match="not 70000"):
        bl.plot(fake_gpu.sweep(PAIR, participants=70000))


def test_panels_drawn_one_by_one_offer_all_their_data():
    figure, panels = plt.subplots(1, 2)
    for ax, barrier in zip(panels, PAIR, strict=True):
        bl.plot(fake_gpu.sweep(barrier, participants=[2, 8]), ax=ax)
    assert all(barrier in figure._repr_mimebundle_()["text/csv"] for barrier in PAIR)


def test_the_scale_starts_at_zero_and_follows_later_lines():
    ax = bl.plot(fake_gpu.sweep(PAIR, participants=[2, 8]))
    assert ax.get_ylim()[0] == 0
    ax.axhline(9000)
    assert ax.get_ylim()[0] == 0 and ax.get_ylim()[1] > 9000


@pytest.mark.parametrize("study", sorted({p.stem for p in store.tables_under(store.RECORDED)}))
def test_a_whole_study_gives_a_readable_figure_for_each_section(study):
    table = bl.load(study)
    bl.plot(table)
    figures = [plt.figure(number) for number in plt.get_fignums()]
    assert len(figures) == table.dropna(subset="median_ns")["section"].nunique()
    for figure in figures:
        assert len(figure.axes) <= 6 and len(figure.legends[0].get_texts()) <= 16
