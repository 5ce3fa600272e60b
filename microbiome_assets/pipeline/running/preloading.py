"""Importing once what the workers would each import, before they are forked."""

import gc
import inspect
import os
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from microbiome_assets.models.registry import DEFAULT_MODELS, MODELS
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.processes import CAN_FORK

_FOR_EVERY_STEP = ("microbiome_assets.pipeline.storage.parts", "microbiome_assets.reports.figures")


def preload(steps: Iterable[str]) -> None:
    # The workers fill the cores themselves.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    if not CAN_FORK:
        return
    # Libraries make no garbage to speak of, and looking for it takes a fifth of their import.
    gc.disable()
    try:
        for module in dict.fromkeys(module for name in steps for module in _modules_of(name)):
            import_module(module)
    finally:
        # A worker's collector would otherwise copy every page that it shares.
        gc.freeze()
        gc.enable()


@cache
def _modules_of(name: str) -> list[str]:
    step = STEPS[name]
    own = re.findall(r"from (\S+) import", inspect.getsource(step.compute))
    models = [MODELS[model].class_path.rpartition(".")[0] for model in DEFAULT_MODELS]
    return [*_FOR_EVERY_STEP, *own, *(models if "models" in step.settings else ())]
