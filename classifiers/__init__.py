"""scikit-learn estimators: kernel machines, logistic regression and Bayesian listeners."""

import lazy_loader

if __name__ != "cochlearn.classifiers":  # another name would corrupt the cache of compiled kernels
    raise ImportError("import this package as cochlearn.classifiers")

# The public names are listed in __init__.pyi, and each module is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
