from .classifiers import TaskModel as TaskModel
from .encoder import Detector as Detector
from .ensemble import Ensemble as Ensemble
from .erasure import ErasedEncoder as ErasedEncoder
from .generation import DecodingSettings as DecodingSettings
from .generation import Generator as Generator
from .models.deep_prompts import DeepPrompts as DeepPrompts
