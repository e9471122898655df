from .encoder import Detector as Detector
from .ensemble import Ensemble as Ensemble
from .erasure import ErasedEncoder as ErasedEncoder
from .generation import DecodingSettings as DecodingSettings
from .generation import Generator as Generator
from .prompts import DeepPrompts as DeepPrompts
from .tasks import TaskModel as TaskModel
