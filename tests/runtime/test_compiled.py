"""Numba's cache, shared between processors."""

import os
import re
import subprocess
import sys
from pathlib import Path

from cochlearn import runtime

SCRIPT = """
from cochlearn.runtime.compiled import kernel

@kernel
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def test_unlike_processors_share_no_cache_file(tmp_path):
    script, cache = tmp_path / "script.py", tmp_path / "cache"
    script.write_text(SCRIPT)

    def run(**processor):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment.update(processor, NUMBA_CACHE_DIR=str(cache))
        printed = subprocess.check_output([sys.executable, script], env=environment, text=True)
        return printed.split(), {file: file.read_bytes() for file in cache.rglob("*.nb?")}

    printed, own = run()
    assert (printed, len(own)) == (["42", "0"], 2)  # an index and the code
    printed, both = run(NUMBA_CPU_NAME="generic")
    assert (printed, len(both)) == (["42", "0"], 4)
    assert own.items() < both.items()
    assert run() == (["42", "1"], both)


def test_every_kernel_is_compiled_in_one_place():
    root = Path(runtime.__file__).parents[1]
    sources = [file for package in root.glob("*/__init__.py") for file in package.parent.rglob("*.py")]
    compiles = re.compile(r"\b(n?jit|vectorize|guvectorize|cfunc)\(|@(numba\.)?n?jit")
    found = [file for file in sources if compiles.search(file.read_text("utf-8"))]
    assert found == [root / "runtime" / "compiled.py"]
