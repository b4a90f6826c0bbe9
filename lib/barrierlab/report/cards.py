"""The page that sets the recorded cards side by side."""

from collections.abc import Iterator, Mapping
from itertools import cycle
from typing import Any

import pandas as pd

from ..essay import as_text, code, listed, span, speed
from ..essay.tables import table_markdown
from .advice import BARE, WITH_DATA, Advice, Recommendation, between
from .overview import applications_of, grouped_dots
from .pages import Page
from .wording import conditions

_LOOKS = (("#d55e00", "o"), ("#0072b2", "s"), ("#009e73", "D"), ("#cc79a7", "^"), ("#000000", "v"))


def fill(page: Page, cards: list[Advice], lacks: Mapping[str, str]) -> None:
    """`lacks` says, by a card's name, what it has no results for."""
    page.add_markdown(
        "# Cards side by side\n\nDoes the advice depend on the card? This page compares the same "
        "primitives and applications on each recorded card.\n\n## The cards"
    )
    page.add_table(
        table_markdown(pd.DataFrame(map(_facts, cards)), "The cards that have results.", None)
    )
    for card, lacking in lacks.items():
        if lacking:
            page.add_markdown(f"**{as_text(card)}.** {lacking}", "warning")
    if len(cards) == 1:
        page.add_markdown(
            "Only one card has results here. Run `barrierlab report` on another, and copy its "
            "folder beside this card's to compare them."
        )
        return
    rounds = pd.DataFrame(_rounds(cards))
    if len(rounds):
        page.add_markdown("## The recommended primitives")
        looks = dict(zip((advice.card.name for advice in cards), cycle(_LOOKS), strict=False))
        dots = rounds.assign(label=rounds["device"], role=rounds["device"])
        figure = grouped_dots(dots, "median_ns", looks, "One round, card by card", {})
        page.add_drawn(figure, "\n\n".join(_differences(rounds, cards)))
        caption = "Latency per round (ns), with data wherever every card was timed with it."
        columns = {"conditions": "Primitive, and how it was timed"}
        page.add_table(
            table_markdown(rounds, caption, columns, across="device", markdown=["conditions"])
        )
    works = pd.DataFrame(row for advice in cards for row in applications_of(advice))
    if len(works):
        page.add_markdown("## The applications")
        works["against"] = [speed(row, as_text(row["rival"])) for row in works.to_dict("records")]
        caption = "Ours against its fastest rival on each card."
        options: Any = {"across": "device", "values": "against", "markdown": ["against"]}
        page.add_table(table_markdown(works, caption, {"work": "Work"}, **options))


def _facts(advice: Advice) -> dict[str, object]:
    card = advice.card
    return {
        "card": card.name,
        "architecture": card.target,
        "SMs": card.sm_count,
        "clock (MHz)": card.clock_mhz,
        "L2 (MiB)": card.l2_bytes / 2**20,
        "driver": card.driver,
        "measured": str(advice.metadata.get("date", ""))[:10],
    }


def _rounds(cards: list[Advice]) -> Iterator[dict[str, Any]]:
    """Each recommendation's row on each card, with data if every card was timed with the same."""
    by_job: dict[tuple[str, str], dict[str, Recommendation]] = {}
    for advice in cards:
        for each in advice.recommendations:
            by_job.setdefault((each.job, each.header.name), {})[advice.card.name] = each
    for (job, barrier), by_card in by_job.items():
        for situation in (WITH_DATA, BARE):
            costs = {card: each.costs.get(situation) for card, each in by_card.items()}
            if all(costs.values()) and len({conditions(c) for c in costs.values() if c}) == 1:
                break
        else:
            costs = {card: each.cost for card, each in by_card.items()}
        for card, cost in costs.items():
            assert cost
            sizes = span(each.size for each in by_card.values())
            timed = f"{sizes} {by_card[card].header.family.participants_are}, {conditions(cost)}"
            group = f"{job}\n{barrier}: {timed}".replace(", per round", "")
            yield cost.row | {
                "device": card,
                "conditions": f"{code(barrier)}, {timed}",
                "group": group,
            }


def _differences(rounds: pd.DataFrame, cards: list[Advice]) -> Iterator[str]:
    """Each card against the first, by the same rule as any two contenders."""
    first = cards[0].card.name
    by_card = {
        device: {row["group"]: row for row in rows.to_dict("records")}
        for device, rows in rounds.groupby("device")
    }
    picks = {
        advice.card.name: {(each.job, each.header.name) for each in advice.recommendations}
        for advice in cards
    }
    for other in (advice.card.name for advice in cards[1:]):
        theirs, ours = by_card.get(other, {}), by_card.get(first, {})
        rows = pd.DataFrame(between(row, ours[key]) for key, row in theirs.items() if key in ours)
        if rows.empty:
            yield f"{as_text(other)} and {as_text(first)} have no recommendation in common."
            continue
        yield f"{as_text(other)} against {as_text(first)}, for the recommendations that they share:"
        if level := (~rows["verdict"].isin(["faster", "slower"])).sum():
            yield f"- It is within the noise for {level} of the {len(rows)}."
        for verdict in ("faster", "slower"):
            if len(part := rows[rows["verdict"] == verdict]):
                names = listed(map(code, part["barrier"]))
                yield f"- It is {verdict} for {names}: {span(part['ratio'], '×')} as fast."
        shared_jobs = {job for job, _ in picks[first]} & {job for job, _ in picks[other]}
        differing = sorted({job for job, _ in picks[first] ^ picks[other]} & shared_jobs)
        if differing:
            yield f"- The advice differs for: {as_text('; '.join(differing))}."
        else:
            yield "- For every job that both have results for, the advice is the same."
