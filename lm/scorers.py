"""The models that `kg` takes as callables."""

from collections.abc import Callable

from kg.attributes import scorer_examples
from kg.building import harm, theming, tone
from kg.building.harm import Fit, HarmScorer, fit_harm
from kg.building.theming import ThemeFinder, embed_known_wordings
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.resources import DATA
from lm.models.devices import pick_device
from lm.models.embedder import sentence_embedder
from lm.models.hub import model_revision
from lm.models.memo import Arrays, remembered
from lm.settings import EMBEDDER


def harm_scorer(
    name: str = EMBEDDER, device: str = "auto", lexicon: Lexicon | None = None, embed: Embedder | None = None
) -> HarmScorer:
    """Scores attributes such as "cannot drive" from 0 to 1. `embed` may wrap the embedder `name`, to share work."""

    def fit() -> Arrays:
        return fit_harm(scorer_examples(), sentence_embedder(name, device), Lexicon.load())._asdict()

    files = ["attributes.tsv", "remarks.toml", "themes.toml", "attribute_words.toml", tone.__file__]
    arrays = _remembered("harm", name, device, files, fit)
    return HarmScorer(embed or sentence_embedder(name, device), lexicon or Lexicon.load(), Fit(**arrays))


def theme_finder(
    name: str = EMBEDDER, device: str = "auto", lexicon: Lexicon | None = None, embed: Embedder | None = None
) -> ThemeFinder:
    """Gives triples their themes. `embed` may wrap the embedder `name`, to share work."""

    def fit() -> Arrays:
        return {"vectors": embed_known_wordings(sentence_embedder(name, device), Lexicon.load())}

    arrays = _remembered("themes", name, device, ["themes.toml", theming.__file__], fit)
    return ThemeFinder(embed or sentence_embedder(name, device), lexicon or Lexicon.load(), arrays["vectors"])


def _remembered(what: str, name: str, device: str, files: list[str], fit: Callable[[], Arrays]) -> Arrays:
    """Embedding the bundled examples takes longer than a small build, so the result is kept in the user's cache."""
    sources = [(DATA / file).read_bytes() for file in (*files, "groups.tsv", harm.__file__)]
    return remembered(what, [model_revision(name), pick_device(device).type, sources], fit)
