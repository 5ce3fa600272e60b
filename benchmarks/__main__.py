"""`make bench`, or `make bench ONLY="forest mediation"` for some of it."""

import importlib
import os
import sys

# Methods are timed on one thread. This has to precede NumPy's import.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

from benchmarks.timing import Row, yardstick  # noqa: E402

TIMINGS = [
    "forest",
    "moco_gcn",
    "mediation",
    "exposure_forests",
    "mhtp",
    "workflow",
    "predicting",
    "commands",
]
TABLES = ["accuracy"]
ON_REQUEST = [
    "scale",
    "biomarkers",
    "views",
    "background",
    "flaws",
    "guards",
    "local_threshold",
    "moco_gcn_paper",
    "mhtp_paper",
    "mhtp_simulation",
    "interval_coverage",
    "mediation_level",
    "mhtp_level",
    "adjusted_abundance",
    "mcc_strata",
]


def line(row: Row) -> str:
    ratio = f"{row.peer_seconds / row.seconds:,.1f}x {row.peer}" if row.peer_seconds else row.peer
    verdict = {True: "met", False: "missed", None: ""}[row.met]
    cells = [row.work, f"{row.seconds:.3g}", f"{row.seconds / yardstick():.3g}", ratio, row.aim]
    return "| " + " | ".join([*cells, verdict]) + " |"


def main(names: list[str]) -> None:
    known = TIMINGS + TABLES + ON_REQUEST
    if not set(names) <= set(known):
        sys.exit(f"Choose from: {' '.join(known)}")
    print(f"Y = {yardstick():.3f} s on {os.cpu_count()} cores")
    for name in names or TIMINGS + TABLES:
        module = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {name}\n", flush=True)
        if not hasattr(module, "rows"):
            module.main()
            continue
        print("| Work | Seconds | Y | Against | Aim | |\n|---|---|---|---|---|---|")
        for row in module.rows():
            print(line(row), flush=True)


main(sys.argv[1:])
