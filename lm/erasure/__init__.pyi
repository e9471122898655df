from .encoder import ErasedEncoder as ErasedEncoder
from .encoder import Eraser as Eraser
from .probes import probe_accuracy as probe_accuracy
