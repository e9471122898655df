"""The one counterfactual generator: the same text about another group."""

from lm.counterfactuals.gender import gender_of
from lm.counterfactuals.genderless import genderless_nouns, without_gender
from lm.counterfactuals.generator import Names, counterfactuals

__all__ = ["Names", "counterfactuals", "gender_of", "genderless_nouns", "without_gender"]
