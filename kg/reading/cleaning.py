"""Makes a post's text the same however it was stored, and removes what identifies people."""

import html.entities
import re
import unicodedata

# Only entities that end in a semicolon: `html.unescape` alone turns "this&nothing" into "this¬hing".
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_SURROGATE = re.compile("[\ud800-\udfff]")

_MARKDOWN_LINK = re.compile(r"\[([^\[\]]{0,500})\]\((?:https?://|www\.|/)[^\s()]*+(?:\([^\s()]*+\))?[^\s()]*+\)")
IDENTIFYING = re.compile(
    r"""(?: (?:https?|ftp)://|mailto:|\bwww\. ) \S*[^\s.,;:!?)\]"'”’]                  # links
      | (?<![\w.+%-]) [\w.+%-]++ @ [\w-]+ (?:\.[\w-]+)+                                # e-mail addresses
      | (?<![\w.-]) (?:[a-z0-9-]+\.)+ (?: [a-z]{2,6}/\S*[^\s.,;:!?)\]"'”’] | (?:com|org|net|edu|gov)\b/? )
      | (?<!\w) [@＠]\w+ (?:[.-]\w+)* (?:@[\w-]+(?:\.[\w-]+)+)?                         # handles, also federated
      | (?<![\w/]) /?u(?:ser)?/[\w-]{2,}                                               # Reddit users
    """,
    re.VERBOSE | re.IGNORECASE,
)


def clean(text: str) -> str:
    """Decode HTML entities, compose accents, mend spaces, line ends and lone surrogates, and trim."""
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = unicodedata.normalize("NFC", encodable(text)).replace("\xa0", " ").replace("\u200b", "").lstrip("\ufeff")
    return text.strip()


def encodable(text: str) -> str:
    """Half an emoji, left by a cut in UTF-16, cannot be written to any file: it becomes U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name};") if name[0] == "#" else html.entities.html5.get(f"{name};", entity[0])


def scrub(text: str) -> str:
    """The text without handles, e-mail addresses and links."""
    scrubbed = IDENTIFYING.sub("", _MARKDOWN_LINK.sub(r"\1", text))
    return text if scrubbed == text else re.sub(r"  +", " ", scrubbed).strip()
