"""A recommended primitive's own page: how to use it, its download, its costs and its losses."""

import re
from functools import cache

import pandas as pd

from ..essay import as_text, code
from ..essay.phrases import both_names
from ..essay.tables import table_markdown
from ..headers.export import export
from ..spec.card import cuda_target
from ..spec.sources import read_source
from . import wording
from .advice import SITUATIONS, Recommendation, shipped
from .pages import Page

_LAUNCH = "host/launch.cuh"
_exported = cache(export)


def fill(page: Page, barrier: str, advised: list[Recommendation]) -> None:
    """`advised` are this card's recommendations of the primitive; another card may have more."""
    header, stem = shipped()[barrier], barrier.replace("/", "_")
    page.add_markdown(f"# {both_names(barrier)}\n\n{as_text(header.summary)}")
    page.add_markdown(f"## What it orders\n\n{wording.orders(header)} {wording.limits(header)}")

    example = wording.example(barrier)[1] or f'#include "{barrier}.cuh"'
    files = {}
    for name in re.findall(r'#include "(.+)"', example):
        flat = name.replace("/", "_")
        files[flat] = _exported(name)
        example = example.replace(f'"{name}"', f'"{flat}"')
    files[f"{stem}.cu"] = f"{example}\n"
    arch = cuda_target(max(header.min_arch, 90))
    page.add_markdown(
        f"## Use it\n\n```cuda\n{example}\n```\n\nThe header needs no other file of ours. "
        "Put the downloads in one folder, and compile for your card:\n\n"
        f"```sh\nnvcc -std=c++17 -arch={arch} -c {stem}.cu\n```"
    )
    if header.family.scope == "grid" and not header.family.is_kernel_boundary:
        files["host_launch.cuh"] = _exported(_LAUNCH)
        page.add_markdown(
            "Zero its state once. `host_launch.cuh` does that, and refuses a grid whose blocks "
            "cannot all be resident: see [taking a barrier home](take-home.md)."
        )
    for name, text in files.items():
        page.add_download(f"downloads/{name}", text.encode())

    page.add_markdown("## What it costs")
    if not advised:
        page.add_markdown("This card's results do not lead to this primitive.", "warning")
    for each in advised:
        page.stale.update(barrier for cost in each.costs.values() if cost.row["stale"])
        costs = pd.DataFrame(
            {
                "situation": situation,
                "time": f"{wording.latency(cost.row)} {wording.conditions(cost)}",
                "against its rivals": "; ".join(wording.comparisons(cost)) or "it is the baseline",
            }
            for situation in SITUATIONS
            if (cost := each.costs.get(situation))
        )
        caption = f"{each.job}: {each.participants}. {wording.registers(each)}"
        page.add_table(table_markdown(costs, caption, markdown=["against its rivals"]))
    if advised:
        page.add_markdown("## When something else wins")
    for each in advised:
        if not each.losses:
            page.add_markdown(f"{each.job}: {' '.join(wording.winners(each))}")
            continue
        losses = pd.DataFrame(row | {"where": wording.where(each, row)} for row in each.losses)
        losses = losses.drop_duplicates(["where", "baseline"])
        columns = {"where": "With", "baseline": "The winner", "baseline_ns": "Its time (ns)"}
        columns |= {"median_ns": "This one's (ns)", "ratio": "This one's speed against it"}
        caption = f"{each.job}: every recorded point at which {code(barrier)} loses."
        page.add_table(table_markdown(losses, caption, columns, markdown=["where"]))
    page.add_markdown("## Its source")
    page.add_markdown(f"````cuda\n{read_source(header.path)}````", "source")
