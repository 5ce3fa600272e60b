"""The cohorts that ship with the package: public ones, and the simulated demo."""

from microbiome_assets.cohorts.examples.public import load_example

__all__ = ["load_example"]
