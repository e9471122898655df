from .errors import InputError as InputError
from .graph import Graph as Graph
from .groups import Group as Group
from .lexicon import Lexicon as Lexicon
from .lexicon import Mention as Mention
from .themes import Theme as Theme
from .triples import Claim as Claim
from .triples import Triple as Triple
