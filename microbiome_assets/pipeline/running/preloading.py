"""Importing once what the workers would each import, before they are forked."""

import gc
import inspect
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import import_module

from microbiome_assets.models.registry import MODELS
from microbiome_assets.pipeline.steps.catalogue import STEPS
from microbiome_assets.processes import CAN_FORK

_FOR_EVERY_STEP = ("microbiome_assets.pipeline.storage.parts", "microbiome_assets.reports.figures")
_LATE_IMPORT = re.compile(r"from (\S+) import")


@cache
def modules_of(name: str, models: tuple[str, ...]) -> list[str]:
    """What a step imports when it runs."""
    step = STEPS[name]
    modules = [*_FOR_EVERY_STEP, *_LATE_IMPORT.findall(inspect.getsource(step.compute))]
    for model in (MODELS[own] for own in models if "models" in step.settings):
        modules += [model.class_path.rpartition(".")[0], *model.trains_with]
    return modules


def preload(modules: Iterable[str]) -> None:
    # The workers fill the cores themselves.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"
    # Arrow's own allocator would keep the memory of every table that a worker has ever read.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    unloaded = [module for module in modules if module not in sys.modules]
    if not (CAN_FORK and unloaded):
        return
    # Libraries make no garbage to speak of, and looking for it takes a fifth of their import.
    gc.disable()
    try:
        for module in unloaded:
            # The step that needs it will fail with the cause, and the others can be made.
            with suppress(ImportError):
                import_module(module)
        if "microbiome_assets.models.base" in sys.modules:
            import_module("microbiome_assets.compiled").start_numba()
    finally:
        # A worker's collector would otherwise copy every page that it shares.
        gc.freeze()
        gc.enable()
