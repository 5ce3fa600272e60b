"""Further views: who has them, which features differ, and how they go with the taxa."""

from functools import partial

from microbiome_assets.cohorts.results import RawViews
from microbiome_assets.cohorts.views import MICROBIOME, TRANSFORMED
from microbiome_assets.reports import wording
from microbiome_assets.reports.chart import Chart
from microbiome_assets.reports.charts import community
from microbiome_assets.reports.charts.exposures import MOST_PAIRS, mediation_flows, styled_links
from microbiome_assets.reports.drawing.links import flows
from microbiome_assets.reports.drawing.rows import bar_rows, interval_rows, signed_series
from microbiome_assets.stats.results import AdjustedAbundance, ViewMediation, ViewNetwork
from microbiome_assets.tables import AnyTables


def raw_views_chart(tables: AnyTables) -> Chart:
    """How many samples each view's file holds."""
    table = tables[RawViews.raw_views.name]
    notes = [f"{row.features:,} features, {row.scale}" for row in table.itertuples()]
    draw = partial(bar_rows, table["view"], table["samples"], "Samples", notes=notes)
    return Chart("views", "Further views", "", {"views": table}, draw)


def adjusted_chart(tables: AnyTables) -> Chart:
    """The taxa's volcano, or without taxa the first view's leading features."""
    views = AdjustedAbundance.of(tables).views
    if MICROBIOME in views or not views:
        return community.volcano_chart(tables)
    return view_effects_chart(tables, views[0])


def view_effects_chart(tables: AnyTables, view: str, scale: str = "") -> Chart:
    """The features of one view with the smallest p-values in the adjusted linear model."""
    table = AdjustedAbundance.of(tables).of_view(view).rename(columns={"taxon": "feature"})
    name, title = f"differences_in_{view}", f"What differs most in {view}"
    tested, numbers = table.dropna(subset="effect"), {name: table}
    if tested.empty:
        return Chart(name, title, "No feature could be compared.", numbers, None)
    shown = tested.head(community.MOST_TAXA).reset_index(drop=True)
    axes = {"": "Effect", TRANSFORMED: "Difference, in the table's unit"}
    draw = partial(
        interval_rows,
        shown["feature"].tolist(),
        signed_series(shown),
        axes.get(scale, "Log2 fold change"),
        0,
        [wording.p_value(q, "q") for q in shown["q"]],
        dodge=False,
    )
    caption = (
        f"Of {wording.counted(len(tested), 'feature')} tested, a false discovery rate of 5% leaves "
        f"{(tested['q'] < wording.LEVEL).sum():,}. Those with the smallest p are shown, with the "
        "effect by the linear model, its 95% interval and the corrected p-value (q)."
    )
    return Chart(name, title, caption, numbers, draw)


def view_network_chart(tables: AnyTables) -> Chart:
    """The strongest significant correlations between each two views."""
    table, title = ViewNetwork.of(tables).view_network, "Correlations between views"
    numbers, linked = {"view_network": table}, table[table["significant"]]
    if table.empty:
        message = "Nothing was correlated: that takes two views that enough people both have."
        return Chart("view_network", title, message, numbers, None)
    caption = (
        f"Of {wording.counted(len(table), 'Spearman correlation')}, each adjusted for the "
        f"diagnosis and any covariates, a false discovery rate of 5% leaves {len(linked):,}. Both "
        "features may follow a third thing, such as diet or the water in the stool."
    )
    if linked.empty:
        return Chart("view_network", title, caption, numbers, None, MOST_PAIRS)
    shown, keys = styled_links(linked, "significant", "rho", "Positive", "Negative")
    panels = []
    for (first, second), links in shown.groupby(["view_a", "view_b"], sort=False):
        left = links["feature_a"]
        left = wording.taxon_labels(tables, left) if first == MICROBIOME else left
        panels.append((first, second, links.assign(left=left, right=links["feature_b"])))
    caption += wording.the_first(len(shown), len(linked), "strongest pairs")
    return Chart("view_network", title, caption, numbers, partial(flows, panels, keys), MOST_PAIRS)


def view_mediation_chart(tables: AnyTables) -> Chart:
    """Flows from a taxon through a view's feature to the disease, and the other way round."""
    table, title = ViewMediation.of(tables).view_mediation, "Mediation through a further view"
    numbers, linked = {"view_mediation": table}, table[table["link"]].sort_values("p")
    if table.empty:
        message = (
            "Nothing was tested: that takes a taxon that goes with the disease at p < 0.05, and a "
            "feature of another view that does at a false discovery rate of 5%."
        )
        return Chart("view_mediation", title, message, numbers, None)
    caption = (
        f"Of {wording.counted(len(table), 'path')} tested, the test of both steps at a false "
        f"discovery rate of 5% leaves {len(linked):,}."
    )
    if linked.empty:
        return Chart("view_mediation", title, caption, numbers, None, MOST_PAIRS)
    draw, remark = mediation_flows(tables, linked, "taxon", "feature")
    return Chart("view_mediation", title, caption + remark, numbers, draw, MOST_PAIRS)
