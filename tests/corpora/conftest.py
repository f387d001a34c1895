from pathlib import Path

import numpy as np
import pytest
import soundfile

from cochlearn.corpora import Interval, Tier, write_textgrid


@pytest.fixture
def put(tmp_path):
    """Write a file under the test's folder: text, bytes, samples, or tiers as {name: intervals}."""

    def write(name, content=None, fs=16000, **options):
        path = Path(tmp_path, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode(**options) if isinstance(content, str) else content)
        elif isinstance(content, dict):
            write_textgrid([Tier(key, [Interval(*i) for i in value]) for key, value in content.items()], path)
        else:
            tone = 0.5 * np.sin(2 * np.pi * 500 * np.arange(fs) / fs)
            soundfile.write(path, tone if content is None else content, fs, **options)
        return path

    return write
