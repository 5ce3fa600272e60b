"""`make bench`, or `make bench ONLY="flaws guards"`: measure, print, and rewrite the manual."""

import importlib
import os
import sys

# Methods are timed on one thread. This has to precede NumPy's import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

from benchmarks import manual, timing  # noqa: E402


def measure(name: str) -> str:
    module = importlib.import_module(f"benchmarks.{name}")
    if hasattr(module, "table"):
        return manual.block(name, module.__doc__, module.table())
    rows = list(module.rows())
    for row in rows:
        missed = f", which misses its aim ({row.aim})" if row.aim and not row.met else ""
        if missed or not row.for_manual:
            print(f"{row.work}: {row.seconds / timing.yardstick():.3g} Y{missed}", file=sys.stderr)
    shown = timing.table([row for row in rows if row.for_manual])
    return manual.block(name, f"{module.__doc__} {timing.machine()}", shown)


def main(names: list[str]) -> None:
    if not set(names) <= set(manual.BENCHMARKS):
        sys.exit(f"Choose from: {' '.join(manual.BENCHMARKS)}")
    for name in names or manual.USUAL:
        text = measure(name)
        print(text, end="\n\n", flush=True)
        print(f"Written to {manual.rewrite(name, text)}\n", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
