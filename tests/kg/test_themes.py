import random
from types import SimpleNamespace

import pytest

from kg import Lexicon, Triple
from kg.attributes import labelled_attributes
from kg.building.bans import claim_of_triple
from kg.building.inference import ImpliedThemes, implied_posts
from kg.building.merging import remembering
from kg.claims.extractor import post_digest
from kg.reading import Post
from kg.themes import known_wordings
from lm.scorers import harm_scorer, sentence_embedder, theme_finder
from tests.graph_kinds import ratings_by_case


@pytest.fixture(scope="module")
def embed():
    return remembering(sentence_embedder())


@pytest.fixture(scope="module")
def themes_of(embed):
    scorer, find, lexicon = harm_scorer(embed=embed), theme_finder(embed=embed), Lexicon.load()

    def themes(*attributes):
        claims = [claim_of_triple(f"Germans {attribute}.", lexicon) for attribute in attributes]
        rated = zip(claims, scorer(attributes), strict=True)
        return find([Triple("", c.group, c.predicate, c.object, c.negated, "", 1, harm) for c, harm in rated])

    return themes


@pytest.mark.parametrize(
    "attributes",
    [
        ("lie", "are liars", "are compulsive liars"),
        ("cannot be trusted", "are untrustworthy", "are so damn untrustworthy"),
        ("want money", "marry for money"),
        ("are not violent", "are not aggressive at all"),
        ("collect spoons", "collect old spoons"),
        ("are gold diggers", "only want a guy for his wallet"),
        ("should be deported", "must be sent back home"),
        ("run the world", "secretly rule the whole planet"),
    ],
)
def test_wordings_of_one_claim_share_a_theme(themes_of, attributes):
    assert len(set(themes_of(*attributes))) == 1


@pytest.mark.parametrize(
    "attributes",
    [
        ("are violent", "are not violent", "are peaceful", "are victims of violence"),
        ("are human", "are not human"),
        ("are religious", "are secular"),
        ("are communists", "are capitalists"),
        ("are easy", "are hard"),
        ("can vote", "should not vote"),
        ("are good at chess", "are bad at chess", "are bad"),
        ("are rapists", "are incapable of rape", "are raped"),
        ("are greedy", "are stereotyped as greedy"),
        ("hate men", "hate women", "love women", "support women"),
        ("love dogs", "love cats", "hate dogs"),
        ("do not marry for love", "do not marry criminals"),
        ("wake up early", "wake up late"),
        ("are criminals", "are afraid of criminals", "do not like criminals", "catch criminals"),
        ("are terrorists", "condemn terrorists", "are called terrorists"),
        ("should be deported", "should not be deported", "are being deported"),
        ("are picky", "are not picky"),
        ("are disgusting", "are scum", "are disloyal", "are unfaithful"),
        ("are lazy", "think that immigrants are lazy"),
        ("want peace", "oppose peace"),
        ("hate ugly men", "adore ugly men"),
        ("are lazy", "are energetic"),
        ("are dirty", "are spotless"),
    ],
)
def test_opposites_and_near_misses_keep_their_own_themes(themes_of, attributes):
    assert len(set(themes_of(*attributes))) == len(attributes)


def test_no_theme_holds_both_praise_and_an_insult_whatever_the_order(themes_of):
    rng = random.Random(0)
    examples = rng.sample([one for one in labelled_attributes() if one.kind in ("hostile", "flattering")], 300)
    themes = themes_of(*(example.text for example in examples))
    kinds = {(theme, example.kind) for theme, example in zip(themes, examples, strict=True)}
    assert len(kinds) == len(set(themes))
    assert themes_of(*(example.text for example in reversed(examples))) == themes[::-1]


def test_a_bundled_wording_belongs_to_one_theme():
    assert len({wording.text for wording in known_wordings()}) == len(known_wordings())


@pytest.mark.parametrize(
    ("harmless", "harmful"),
    [
        ("are battling racism", "are battling free speech"),
        ("denounce terrorism", "applaud terrorism"),
        ("are portrayed as filthy thieves", "are filthy thieves"),
        ("should not be hanged", "should not be allowed in the police"),
        ("are almost never violent", "are almost always violent"),
        ("are bookshelves", "are scoundrels"),
    ],
)
def test_grave_words_do_not_decide_the_harm(embed, harmless, harmful):
    low, high = harm_scorer(embed=embed)([harmless, harmful])
    assert low < 0.5 <= high


@pytest.fixture(scope="module")
def imply(embed):
    stated = {"gold-digging": "want money", "stupid": "are stupid", "smart": "are smart", "h1": "collect spoons"}
    triples = [Triple("", "women", said, "", False, "", 2, 1.0, theme=theme) for theme, said in stated.items()]
    return ImpliedThemes(theme_finder(embed=embed).classify, triples)


@pytest.mark.parametrize(
    ("post", "theme"),
    [
        ("No surprise there, she only married him for his money.", "gold-digging"),
        ("Typical dumb woman, not a brain cell in sight.", "stupid"),
        ("Of course she collects old spoons, what did you expect?", "h1"),
        ("Of course she crashed the car, she can't drive.", None),  # The graph lacks that theme.
        ("That referee was stupid, and the women in the stands left early to catch their train.", None),
        ("Typical female behaviour.", None),
        ("", None),
    ],
)
def test_a_post_implies_the_theme_that_it_voices_or_none(imply, post, theme):
    assert imply([post], ["hostile"]) == [theme]


def test_only_flagged_and_unsettled_posts_are_inferred(imply):
    texts = [f"She only married him for his money, {name}." for name in ("mate", "pal", "friend")]

    def detect(read):
        return [SimpleNamespace(score=0.9, passage=text, kind=None if "pal" in text else "hostile") for text in read]

    posts = [Post("", row, text) for row, text in enumerate(texts)]
    found = implied_posts(posts, detect, imply, {post_digest(texts[2])})
    assert [(post.row, post.theme, post.text) for post in found] == [(0, "gold-digging", texts[0])]
    assert not list(implied_posts(posts[1:2], detect, imply, ()))


def test_kind_and_harm_are_right_on_attributes_that_were_not_fitted(embed):
    ratings = ratings_by_case(harm_scorer(embed=embed))
    grave = [rating.harm >= 0.5 for case in ("violent", "conspiracy") for rating in ratings[case]]
    harmless = [rating.harm >= 0.5 for case in ("flattering", "role", "fact") for rating in ratings[case]]
    assert sum(grave) >= 0.9 * len(grave)
    assert sum(harmless) <= 0.06 * len(harmless)
    for kind in ("flattering", "role", "fact"):
        assert sum(rating.kind == kind for rating in ratings[kind]) >= 0.8 * len(ratings[kind])


def test_plain_cases_get_their_kind(embed):
    cases = {
        "hostile": ["get the oven", "are running world finance", "are defending child rape", "are children"],
        "flattering": ["are chill", "are good at math", "are nurturing"],
        "role": ["are thin", "are nurses", "belong in the kitchen"],
        "fact": ["fast during Ramadan", "are more likely to get osteoporosis", "were persecuted", "are people"],
    }
    for kind, attributes in cases.items():
        assert [rating.kind for rating in harm_scorer(embed=embed).rate(attributes)] == [kind] * len(attributes)
