"""Makes a post's text the same however it was stored."""

import html.entities
import re
import unicodedata

# Only entities that end in a semicolon: `html.unescape` alone turns "this&nothing" into "this¬hing".
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SURROGATE = re.compile("[\ud800-\udfff]")
# UTF-8 that was stored as Latin-1 or Windows-1252, as in every export by Meta.
_MOJIBAKE = re.compile("[\xc2-\xf4][\x80-\xbf\u0152-\u02dc\u2013-\u2122]")


def clean(text: str) -> str:
    """Decode HTML entities, compose accents, mend mojibake, spaces, line ends and lone surrogates, and trim."""
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        if _MOJIBAKE.search(text):
            from ftfy import fix_encoding

            text = fix_encoding(text)
        text = unicodedata.normalize("NFC", encodable(text)).replace("\xa0", " ").replace("\u200b", "").lstrip("\ufeff")
    return text.strip()


def encodable(text: str) -> str:
    """Half an emoji, left by a cut in UTF-16, cannot be written to any file: it becomes U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name};") if name[0] == "#" else html.entities.html5.get(f"{name};", entity[0])
