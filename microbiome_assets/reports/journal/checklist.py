"""The items of TRIPOD+AI (Collins et al., BMJ 2024), in our own words, and where each is met."""

from collections.abc import Sequence
from importlib.resources import files

import pandas as pd

from microbiome_assets.reports import wording
from microbiome_assets.reports.page import Listing, Section, places_in

CHECKLIST = "tripod_ai"


def checklist_section(sections: Sequence[Section]) -> Section:
    """It points only to what these sections hold. Without that, an item is left to the author."""
    with (files(__package__) / "tripod_ai.tsv").open(encoding="utf-8") as file:
        items = pd.read_csv(file, sep="\t", dtype=str, keep_default_na=False)
    places, rows, links = places_in(sections), [], {}
    for item in items.itertuples():
        found = [place for place in item.places.split() if place in places]
        where = "; ".join(places[place] for place in found)
        if found:
            links[where] = f"#{found[0]}"
        left = item.author if found or not item.places else "All of it."
        rows.append((f"{item.item}. {item.asks}", where or wording.DASH, left or "Nothing."))
    shown = pd.DataFrame(rows, columns=["Item", "In this report", "Left to the author"])
    met = (shown["In this report"] != wording.DASH).sum()
    summary = (
        f"This report answers {met} of the {len(shown)} items of TRIPOD+AI in whole or in part. "
        "Only the author can answer the rest. The wording is ours: submit the official form "
        "(Collins et al., BMJ 2024; tripod-statement.org)."
    )
    listing = Listing(CHECKLIST, "TRIPOD+AI checklist", shown, shown, folded=True, links=links)
    return Section("Checklist", [summary, listing])
