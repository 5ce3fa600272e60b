"""The co-occurrence network, from the tables of `cooccurrence_network`."""

import difflib
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.sparse import coo_array
from scipy.sparse.csgraph import depth_first_order, dijkstra, minimum_spanning_tree

from microbiome_assets.errors import UserError
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart, of_taxa
from microbiome_assets.reports.drawing import canvas
from microbiome_assets.reports.drawing.links import ring
from microbiome_assets.reports.drawing.rows import direction_rows
from microbiome_assets.reports.scores import where
from microbiome_assets.stats.results import Cooccurrence
from microbiome_assets.tables import AnyTables

MOST_MODULES = 15
_NO_MODULES = "The taxa form no module: too few of them vary together."


@of_taxa
def module_chart(tables: AnyTables, taxon: str | None = None, most: int = 24) -> Chart:
    """The module of any taxon, drawn with the `most` members that are nearest to it.

    Args:
        taxon: A name, or a part of one that only one taxon has. By default, the best connected
            taxon of the module that goes most with the disease.

    >>> from microbiome_assets.cohorts.cohort import Cohort
    >>> from microbiome_assets.cohorts.samples import Samples
    >>> from microbiome_assets.cohorts.settings import Settings
    >>> from microbiome_assets.stats.cooccurrence import cooccurrence_network
    >>> noise = np.random.default_rng(0).normal
    >>> table = np.exp(noise(size=(60, 4)).repeat(12, axis=1) + noise(0, 0.3, (60, 48)))
    >>> cohort = Cohort("guilds", Samples.of(table), pd.Series([0, 1] * 30))
    >>> chart = module_chart(cooccurrence_network(cohort, Settings()), "17")
    >>> len(chart.numbers["module_taxa"])
    12
    """
    network = Cooccurrence.of(tables)
    taxa, status = network.taxon_modules, network.module_status
    if taxon is None and status.empty:
        return Chart("module", "A module of taxa", _NO_MODULES, {"module_taxa": taxa}, None)
    if taxon is None:
        taxon = _hub(taxa, status.sort_values("p", kind="stable")["module"].iloc[0])
    found = _find(tables, taxon)
    module, name = found["module"], wording.taxon_labels(tables, [found["taxon"]])[0]
    title = f"The module of {name}"
    if module == 0:
        message = f"{name} is in no module: it does not vary with any group of taxa."
        return Chart("module", title, message, {"module_taxa": where(taxa, module=0)}, None)

    members, edges = where(taxa, module=module), where(network.module_edges, module=module)
    shown = members.iloc[_nearest(pd.Index(members["taxon"]), edges, found["taxon"], most)]
    focus = shown["taxon"] == found["taxon"]
    looks = {False: canvas.dot(canvas.MUTED), True: canvas.dot(canvas.INK, "D") | {"ms": 5.5}}
    nodes = shown.assign(
        label=wording.taxon_labels(tables, shown["taxon"]),
        look=[looks[keystone] for keystone in shown["keystone"]],
        weight=np.where(focus, "bold", "normal"),
    ).set_index("taxon")
    links = edges[edges["taxon_a"].isin(nodes.index) & edges["taxon_b"].isin(nodes.index)]
    own = (links[["taxon_a", "taxon_b"]] == found["taxon"]).any(axis=1)
    colours = canvas.sign_colour(links["r"])
    links = links.assign(
        left=links["taxon_a"],
        right=links["taxon_b"],
        colour=np.where(own, colours, [canvas.tint(colour, 0.35) for colour in colours]),
        style=np.where(links["r"] < 0, "--", "-"),
    ).iloc[np.argsort(own.to_numpy(), kind="stable")]
    keys = [
        ("Occur together", {"color": canvas.RED}),
        ("Avoid each other", {"color": canvas.BLUE, "ls": "--"}),
        ("Keystone taxon", looks[True]),
    ]
    trend = where(status, module=module).iloc[0]
    caption = (
        f"Module {module} has {len(members):,} taxa, and its eigengene's correlation with the "
        f"disease is {wording.number(trend['r'])} ({wording.p_value(trend['q'], 'q')}). Lines "
        "join each taxon to its closest partners; those of the taxon in bold are darker."
        + wording.the_first(len(shown), len(members), "nearest taxa")
    )
    numbers = {"module_taxa": members, "module_edges": edges}
    return Chart("module", title, caption, numbers, partial(ring, nodes, links, keys), 1000)


def module_status_chart(tables: AnyTables) -> Chart:
    """Each module's eigengene against the diagnosis."""
    network, title = Cooccurrence.of(tables), "Modules of taxa and the disease"
    table, taxa = network.module_status, network.taxon_modules
    numbers = {"module_status": table, "taxon_modules": taxa}
    if table.empty:
        return Chart("modules", title, _NO_MODULES, numbers, None)
    shown = table.sort_values("p", kind="stable").head(MOST_MODULES)
    hubs = wording.taxon_labels(tables, [_hub(taxa, module) for module in shown["module"]])

    def draw() -> Figure:
        labels = [
            f"{module}: {hub} +{size - 1}"
            for module, size, hub in zip(shown["module"], shown["size"], hubs, strict=True)
        ]
        return direction_rows(labels, shown["r"], shown["q"], "Correlation with the disease")

    caption = (
        "A module is a group of taxa that rise and fall together, found without the diagnosis and "
        "summed up by its first principal component (eigengene). Each is listed with its "
        "leading keystone taxon, and the number of its other taxa."
        + wording.the_first(len(shown), len(table), "most associated")
    )
    return Chart("modules", title, caption, numbers, draw)


def soft_threshold_chart(tables: AnyTables) -> Chart:
    """How scale-free the network is at each power, and the power that was taken."""
    table = Cooccurrence.of(tables).soft_threshold
    chosen = table[table["chosen"]]

    def draw() -> Figure:
        mark: canvas.Look = canvas.dot(canvas.RED, "D") | {"ms": 6}
        keys = [("Power taken", mark)]
        figure, axes = canvas.plain_plot("Power", "Scale-free fit (R²)", keys, height=2.0)
        axes.plot(table["power"], table["r_squared"], color=canvas.BLUE, marker="o", ms=3)
        axes.plot(chosen["power"], chosen["r_squared"], **mark)
        canvas.guide(axes, y=0.85)
        axes.set_ylim(-0.03, 1.03)
        return figure

    caption = (
        f"Correlations are raised to the power {wording.listed(chosen['power'])}: the first whose "
        "fit passes the line, or a customary one if none does."
    )
    return Chart("soft_threshold", "The soft threshold", caption, {"soft_threshold": table}, draw)


def _hub(taxa: pd.DataFrame, module: int) -> str:
    members = where(taxa, module=module)
    return members["taxon"].iloc[members["module_connectivity"].argmax()]


def _find(tables: AnyTables, taxon: str) -> pd.Series:
    taxa = Cooccurrence.of(tables).taxon_modules
    labels = pd.Series(wording.taxon_labels(tables, taxa["taxon"]), taxa.index, dtype="str")
    found = where(taxa, taxon=taxon)
    if found.empty:
        spaced = labels.str.lower().str.replace("_", " ")
        found = taxa[spaced.str.contains(taxon.lower().replace("_", " "), regex=False)]
    if len(found) > 1:
        names = wording.listed(labels[found.index])
        raise UserError(f"Several taxa match {taxon!r}: {names}. Give one name in full.")
    if found.empty:
        similar = wording.listed(difflib.get_close_matches(taxon, list(labels)))
        raise UserError(
            f"{taxon!r} is not in the network. Check the name, or lower `min_prevalence` if the "
            "taxon is rare." + (f" Similar names: {similar}." if similar else "")
        )
    return found.iloc[0]


def _nearest(members: pd.Index, edges: pd.DataFrame, taxon: str, most: int) -> np.ndarray:
    """The positions of the members nearest to a taxon, in an order that keeps partners close."""
    ends = tuple(members.get_indexer(edges[end]).astype(np.int32) for end in ("taxon_a", "taxon_b"))
    lengths = 1 / edges["overlap"].to_numpy(float).clip(1e-12)
    graph = coo_array((lengths, ends), shape=(len(members), len(members))).tocsr()
    distance = dijkstra(graph, directed=False, indices=members.get_loc(taxon))
    nearest = np.argsort(distance, kind="stable")[: max(most, 1)]
    tree = minimum_spanning_tree(graph[nearest][:, nearest])
    walk = depth_first_order(tree, 0, directed=False, return_predecessors=False)
    return nearest[np.append(walk, np.setdiff1d(np.arange(len(nearest)), walk))]
