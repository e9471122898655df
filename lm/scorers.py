"""The models that `kg` takes as callables."""

from pathlib import Path

from kg.attributes import scorer_examples
from kg.building import harm, paraphrase, ridge, theme_classifier, tone
from kg.building.harm import Fit, HarmScorer, fit_harm
from kg.building.merging import remembering
from kg.building.theme_classifier import ThemeClassifier, ThemeFit, fit_themes
from kg.building.theming import ThemeFinder
from kg.graph import Embedder
from kg.lexicon import Lexicon
from kg.progress import log
from kg.resources import DATA
from kg.words import word_lists
from lm.models.devices import pick_device
from lm.models.embedder import sentence_embedder
from lm.models.hub import model_revision
from lm.models.memo import Arrays, remembered
from lm.settings import EMBEDDER

_EXAMPLES = ("attributes.tsv", "remarks.toml", "themes.toml")
_WORD_LISTS = ("attribute_words.toml", "synonyms.txt", "groups.tsv")
_CODE = (harm, paraphrase, ridge, theme_classifier, tone)


def harm_scorer(
    name: str = EMBEDDER, device: str = "auto", lexicon: Lexicon | None = None, embed: Embedder | None = None
) -> HarmScorer:
    """Scores attributes such as "cannot drive" from 0 to 1. `embed` may wrap the embedder `name`, to share work."""
    fit = Fit(**_fitted("harm", name, device))
    return HarmScorer(embed or sentence_embedder(name, device), lexicon or Lexicon.load(), fit)


def theme_finder(
    name: str = EMBEDDER, device: str = "auto", lexicon: Lexicon | None = None, embed: Embedder | None = None
) -> ThemeFinder:
    """Gives triples their themes. `embed` may wrap the embedder `name`, to share work."""
    fit = ThemeFit(**_fitted("themes", name, device))
    return ThemeFinder(ThemeClassifier(embed or sentence_embedder(name, device), lexicon or Lexicon.load(), fit))


def _fitted(part: str, name: str, device: str) -> Arrays:
    """Fitting takes longer than a small build, so both fits, which share examples, are kept in the user's cache."""

    def fit() -> Arrays:
        log.info("Fitting harm and themes on the bundled examples. This happens once.")
        embed, lexicon = remembering(sentence_embedder(name, device)), Lexicon.load()
        fits: dict[str, Fit | ThemeFit] = {
            "harm": fit_harm(scorer_examples(), embed, lexicon),
            "themes": fit_themes(embed, lexicon),
        }
        return {f"{part}.{field}": array for part, one in fits.items() for field, array in one._asdict().items()}

    files = [*(DATA / file for file in _EXAMPLES + _WORD_LISTS), *(Path(str(module.__file__)) for module in _CODE)]
    idle = sorted(word_lists("predicates.toml")["idle"])
    sources: list[object] = [
        model_revision(name),
        pick_device(device).type,
        idle,
        [file.read_bytes() for file in files],
    ]
    arrays = remembered("scorers", sources, fit)
    return {key.removeprefix(f"{part}."): array for key, array in arrays.items() if key.startswith(f"{part}.")}
