"""The ports and the environment variables through which the processes find each other."""

import os

UI_URL_VARIABLE = "MICROBIOME_ASSETS_UI_URL"
REPORTS_URL_VARIABLE = "MICROBIOME_ASSETS_REPORTS_URL"
BROKER_VARIABLE = "MICROBIOME_ASSETS_BROKER"

HOST = "127.0.0.1"
DEFAULT_UI_PORT = 3000


def local_url(port: int) -> str:
    return f"http://{HOST}:{port}"


def reports_port_for(ui_port: int) -> int:
    """Not the next port, which is where a second project's UI would go."""
    return ui_port + 1000 if ui_port + 1000 <= 65535 else ui_port - 1000


def reports_url() -> str:
    """Where the running `ui` serves the reports, or else where one would by default."""
    return os.environ.get(REPORTS_URL_VARIABLE, local_url(reports_port_for(DEFAULT_UI_PORT)) + "/")
