"""What our timings are set against: an R package timed in this run, or else its recorded time."""

import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.timing import Row, yardstick

# The yardstick of the machine on which the recorded times were taken.
RECORDED_YARDSTICK = 0.42
_OWN_R = Path(__file__).parents[2] / ".peers" / "bin"


@dataclass(frozen=True)
class Peer:
    name: str
    seconds: float


def recorded(name: str, seconds: float) -> Peer:
    return Peer(f"{name}, recorded", seconds / RECORDED_YARDSTICK * yardstick())


def timed_in_r(
    package: str, table: pd.DataFrame, setup: str, call: str, repeats: int = 1, share: float = 1
) -> Peer | None:
    """The least CPU time of `call` on the table `d`, times `share`. None without the package."""
    rscript = shutil.which("Rscript", path=_OWN_R) or shutil.which("Rscript")
    probe = [str(rscript), "-e", f"library({package})"]
    if not rscript or subprocess.run(probe, capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as scratch:
        table.to_csv(Path(scratch, "d.csv"), index=False)
        Path(scratch, "time.R").write_text(
            f'library({package}); d <- read.csv("d.csv"); {setup}\n'
            f"times <- replicate({repeats}, sum(system.time({{ {call} }})[1:2]))\n"
            f'cat("\\n", format(packageVersion("{package}")), min(times))\n'
        )
        run = subprocess.run([rscript, "time.R"], cwd=scratch, capture_output=True, check=True)
    version, seconds = run.stdout.decode().split()[-2:]
    return Peer(f"R {package} {version}{', scaled' * (share > 1)}", float(seconds) * share)


def against(work: str, seconds: float, peer: Peer, aim: int = 0) -> Row:
    met = peer.seconds >= aim * seconds if aim else None
    return Row(work, seconds, peer.name, peer.seconds, f"{aim}x" if aim else "", met)
