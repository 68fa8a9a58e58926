import os
import subprocess
import sys
from pathlib import Path

import lingic
import numpy as np
import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the third-party data in ../shared/data, which is not part of the repository")
    return SHARED


@pytest.fixture
def on_threads():
    """Calls a function once on each of several thread counts."""
    before = lingic.get_num_threads()

    def results(function):
        found = []
        for count in (1, 2, 5):
            lingic.set_num_threads(count)
            found.append(function())
        return found

    yield results
    lingic.set_num_threads(before)


@pytest.fixture
def run_python():
    """Runs code in a new interpreter and returns what it prints."""

    def run(code, **environment):
        command = [sys.executable, "-c", "import lingic, numpy as np\n" + code]
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
