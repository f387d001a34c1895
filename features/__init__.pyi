from .settings import FeatureSettings as FeatureSettings
from .transformers import AuditoryFeatures as AuditoryFeatures
from .transformers import CochlearShape as CochlearShape
from .transformers import EnergyFrames as EnergyFrames
from .transformers import MFCCFrames as MFCCFrames
from .transformers import PitchContour as PitchContour
from .transformers import ProminenceScores as ProminenceScores
from .transformers import SegmentDurations as SegmentDurations
from .transformers import SketchFrames as SketchFrames
from .transformers import SpectralMoments as SpectralMoments


from .transformers import Features as Features
from .catalogue import FeatureSet as FeatureSet
from .catalogue import find_set as find_set
from .passage import Passage as Passage
