"""The versions that a result depends on."""

import platform
from importlib.metadata import version


def versions() -> dict[str, str]:
    """The versions of Python, of cochlearn and of the libraries that can change a result.

    Returns
    -------
    dict of name to version

    Examples
    --------
    >>> list(versions())[:3]
    ['python', 'cochlearn', 'numpy']
    """
    used = ["numpy", "scipy", "numba", "scikit-learn", "pandas", "soxr", "librosa", "sklearn-rvm"]
    return {"python": platform.python_version(), **{name: version(name) for name in ["cochlearn", *used]}}
