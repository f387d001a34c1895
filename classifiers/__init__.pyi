from .centred import CentredListener as CentredListener
from .gaussian import GaussianListener as GaussianListener
from .mixture import MixtureListener as MixtureListener
from .rvm import RVMClassifier as RVMClassifier
from .rvm_em import EMRVMClassifier as EMRVMClassifier
from .svm import SVMClassifier as SVMClassifier
