from .dropin import BiasLogitsProcessor as BiasLogitsProcessor
from .dropin import custom_generate as custom_generate
from .generator import Generator as Generator
from .settings import DecodingSettings as DecodingSettings
from .transcript import Continuation as Continuation
