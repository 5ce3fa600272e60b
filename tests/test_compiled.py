import os
import shutil
import subprocess
import sys
from pathlib import Path

import microbiome_assets

KERNEL = """
from microbiome_assets.compiled import compiled
from microbiome_assets.constant import STEP

@compiled()
def step(x):
    return x + STEP
"""


def test_a_kernel_is_cached_until_code_that_it_uses_changes(tmp_path):
    package = tmp_path / "microbiome_assets"
    package.mkdir()
    for path in Path(microbiome_assets.__file__).parent.glob("*.py"):
        shutil.copy(path, package)
    (package / "kernel.py").write_text(KERNEL)

    def result_and_cache_hits(constant):
        (package / "constant.py").write_text(constant)
        code = "from microbiome_assets.kernel import step; "
        code += "print(step(0), len(step.stats.cache_hits))"
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert result_and_cache_hits("STEP = 1") == ["1", "0"]
    assert result_and_cache_hits("STEP = 1  # One.") == ["1", "1"]
    assert result_and_cache_hits("STEP = 2") == ["2", "0"]
