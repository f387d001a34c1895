from .output import StrPath as StrPath
from .output import protect_inputs as protect_inputs
from .output import staged_file as staged_file
from .output import staged_folder as staged_folder
from .progress import Progress as Progress
from .progress import silent as silent
