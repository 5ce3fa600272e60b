"""`card`: what a model was trained on, for whom, how well it does, and where it fails."""

import typer

from microbiome_assets.cli.options.model import Model, Version, find_model
from microbiome_assets.cli.startup import start_quickly


def card(model: Model, version: Version = None) -> None:
    """Print a model's card as Markdown. For a model without one, it is made from its folder."""
    start_quickly()
    folder, _ = find_model(model, version)

    from microbiome_assets.reports.frozen.card import card_of

    typer.echo(card_of(folder), nl=False)
