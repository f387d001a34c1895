from .splitters import HeldOutFolds as HeldOutFolds
from .statistics import Anova as Anova
from .statistics import anova as anova
from .talkers import TalkerFolds as TalkerFolds
