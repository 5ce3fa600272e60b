"""Reading the saved models of earlier format versions."""

from typing import Any


def from_version_1(node: dict[str, Any]) -> dict[str, Any]:
    """Version 1 named an estimator by its module's path, whose last part became its saved name."""
    if node.keys() == {"estimator", "parameters", "fitted"}:
        return node | {"estimator": node["estimator"].rpartition(".")[2]}
    return node
