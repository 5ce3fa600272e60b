"""The `microbiome-assets` command."""

import atexit
import gc
import sys

import typer

from microbiome_assets.cli import (
    add,
    card,
    evaluate,
    init,
    inspect,
    predict,
    run,
    serve,
    show,
    status,
    threshold,
    versions,
)
from microbiome_assets.errors import UserError

app = typer.Typer(
    help="From gut microbiome and exposome cohorts to strictly validated classifiers. "
    "Works on the project folder that it is started in.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    add.add,
    inspect.inspect,
    run.run,
    status.status,
    show.show,
    serve.ui,
    predict.predict,
    evaluate.evaluate,
    threshold.threshold,
    card.card,
    versions.versions,
    versions.pin,
    versions.unpin,
    serve.worker,
):
    app.command()(command)


def main() -> None:
    # Collecting the scientific libraries' objects at exit takes a quarter of a short command.
    atexit.register(gc.freeze)
    try:
        app()
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{where}.")
