import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.reading import scrub

IDENTIFIERS = [
    *["@ann", "@bob.bsky.social", "@cy@masto.example", "u/some_one", "/u/other-2", r"u/a\_b", r"@a\_b"],
    *["a.b+c@example.co.uk", r"a\_b@example.com", "ann [at] example [dot] org"],
    *["https://example.org/a?b=1", "www.example.org/x", "t.co/abc", "example.com", "example.com.au"],
    *["name.bsky.social", "ann-lee.de", "annlee.io", "Example.co.uk", "ann.example.me", "did:plc:abc123xyz"],
    *["<@123456789012345678>", "<@!123456789012345678>", "<#123456789012345678>", "123456789012345678", "<@U024BE7LH>"],
    *["@Some Name#1234", "some_name#0042"],
    *["+1 202 555 0143", "(202) 555-0143", "202.555.0143", "555-123-4567", "2025550143", "555-0143", "1-800-555-0199"],
    *["+44 20 7946 0000", "07700 900123", "06 12 34 56 78", "0151 23456789", "+91 98765 43210", "+4915123456789"],
    *["4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005", "078-05-1120"],
    *["4000000000000000", "192.0.2.17", "198.51.100.7:8080", "2001:db8::8a2e:370:7334"],
]


@pytest.mark.parametrize("identifier", IDENTIFIERS)
def test_what_identifies_a_person_is_removed(identifier):
    assert scrub(f"Germans are rude, says {identifier} today.") == "Germans are rude, says today."
    assert scrub(f"Ask {identifier}.") == "Ask ."


@pytest.mark.parametrize(
    "text",
    [
        "Meet @ 5, and/or in the U.S. w/e, at 10:30:15 a.m.",
        "Germans are rude.So are we.it is true.no really, women.They know",
        "From 1939-1945, 1914–1918 and (1861-1865), on 2020-01-15 or 15.01.2020, in 2016 2017 2018",
        "6000000 or 1,400,000,000 or 1 000 000 000 people, 1234567 of them, pay $1234567890 or 500-1000",
        "Pi is 3.141592653, version 1.2.3, we are #1 in #2020, scores 1 2 3 4 5 6 7 8 9",
    ],
)
def test_ordinary_text_stays(text):
    assert scrub(text) == text


def test_a_link_leaves_its_words():
    assert scrub("See [this](https://example.org/a_(b)) now") == "See this now"


@given(st.lists(st.sampled_from(IDENTIFIERS), min_size=1, max_size=5), st.sampled_from([" and ", ", ", "\n"]))
def test_no_mix_of_identifiers_leaves_any(identifiers, between):
    assert not any(map(str.isalnum, scrub(between.join(identifiers)).replace("and", "")))
