from .statistics import anova as anova
