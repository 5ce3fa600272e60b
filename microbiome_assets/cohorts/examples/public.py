"""The packaged manifests of public cohorts, which `EXAMPLES` lists."""

import tempfile
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from microbiome_assets.atomic import staged
from microbiome_assets.cohorts.keys import split_key
from microbiome_assets.cohorts.manifest import MANIFEST_NAME
from microbiome_assets.errors import UserError

if TYPE_CHECKING:
    from microbiome_assets.cohorts.cohort import Cohort

PAPERS = ("pdac.spain", "pdac.germany", "crc_16s.baxter", "crc_speci.zeller")
CRC_STUDIES = (
    *("FengQ_2015", "GuptaA_2019", "HanniganGD_2017", "ThomasAM_2019_a", "ThomasAM_2019_b"),
    *("VogtmannE_2016", "WirbelJ_2018", "YachidaS_2019", "YuJ_2015", "ZellerG_2014"),
)
OTHER_STUDIES = (
    *("HMP_2019_ibdmdb", "JieZ_2017", "KarlssonFH_2013", "NagySzakalD_2017", "NielsenHB_2014"),
    *("QinJ_2012", "QinN_2014", "RubelMA_2020", "SankaranarayananK_2015", "XieH_2016"),
    *("YeZ_2018", "ZhuF_2020"),
)
MULTIOMICS = ("crc_mtb.yachida", "crc_mtb_16s.sinha", "crc_mtb_16s.kim")
EXAMPLES = {
    "papers": PAPERS,
    "crc": tuple(f"crc.{study}" for study in CRC_STUDIES),
    "other-diseases": tuple(f"crc.{study}" for study in OTHER_STUDIES),
    "multiomics": MULTIOMICS,
}


def example_manifest(key: str) -> str:
    """The text of an example cohort's `cohort.yaml`."""
    example = next((name for name, keys in EXAMPLES.items() if key in keys), None)
    if example is None:
        choices = ", ".join(key for keys in EXAMPLES.values() for key in keys)
        raise UserError(f"There is no example cohort {key!r}. Choose from: {choices}.")
    has_its_own = key in (*PAPERS, *MULTIOMICS)
    template = files(__package__) / "manifests" / f"{key if has_its_own else example}.yaml"
    return Template(template.read_text(encoding="utf-8")).substitute(study=split_key(key)[1])


def add_example(project: Path, name: str) -> list[str]:
    """Write an example's manifests into `project`, and return the keys that were not there yet."""
    if name not in EXAMPLES:
        raise UserError(f"There is no example {name!r}. Choose from: {', '.join(EXAMPLES)}.")
    folders = {key: project.joinpath("data", *split_key(key)) for key in EXAMPLES[name]}
    added = [key for key, folder in folders.items() if not (folder / MANIFEST_NAME).exists()]
    for key in added:
        if folders[key].exists() and any(folders[key].iterdir()):
            raise UserError(f"{folders[key]} is in the way of the example. Move it elsewhere.")
    for key in added:
        _write(key, folders[key])
    return added


def _write(key: str, folder: Path) -> None:
    with staged(folder) as scratch:
        scratch.mkdir()
        (scratch / MANIFEST_NAME).write_text(example_manifest(key), encoding="utf-8")


def load_example(key: str, cache: Path | None = None) -> "Cohort":
    """An example cohort, such as ``pdac.spain``. Downloads go to ``.cache`` by default."""
    from microbiome_assets.cohorts.loading import load_cohort

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).joinpath(*split_key(key))
        _write(key, folder)
        return load_cohort(folder, cache or Path.cwd() / ".cache")
