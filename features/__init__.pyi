from .settings import FeatureSettings as FeatureSettings
from .transformers import EnergyFrames as EnergyFrames
from .transformers import ProminenceScores as ProminenceScores
from .transformers import SegmentDurations as SegmentDurations
from .transformers import SketchFrames as SketchFrames
from .transformers import SpectralMoments as SpectralMoments
