"""HTML tokenization. Every pattern runs in linear time, since the input is untrusted."""

import re
from functools import lru_cache
from html import unescape

from quizapp.formats.html.markdown_builder import SENTINEL_PATTERN, HtmlTableCell

HTML_TOKEN_PATTERN = re.compile(
    r"<!--.*?(?:-->|\Z)|<[!?][^<>]*+>"
    r"|<(?P<raw_text_name>script|style)\b.*?(?:</(?P=raw_text_name)\s*>|\Z)"
    r"|<(?P<closing>/?)(?P<name>[a-z][\w:-]*+)"
    r"(?P<attributes>(?:[^<>=]++|=\s*+\"[^\"]{0,2000}+\"|=\s*+'[^']{0,2000}+'|=)*+)>",
    re.DOTALL | re.IGNORECASE,
)
_ENTITY_PATTERN = re.compile(r"&#?\w{1,32};?")
_ATTRIBUTE_PATTERN = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S++)))?""")


class HtmlElement:
    """An open element, with the converted content that it has so far."""

    __slots__ = (
        "fragments",
        "has_next_sibling",
        "has_zero_font_size",
        "last_child",
        "list_items",
        "previous_sibling",
        "raw_attributes",
        "sibling_index",
        "summary",
        "table_rows",
        "tag_name",
    )

    def __init__(self, tag_name: str, raw_attributes: str = "") -> None:
        self.tag_name, self.raw_attributes = tag_name, raw_attributes
        self.fragments: list[str] = []
        self.list_items: list[str] = []
        self.summary = ""  # of a collapsed <details>
        self.table_rows: list[list[HtmlTableCell]] = []
        self.has_next_sibling = self.has_zero_font_size = False
        self.last_child: HtmlElement | None = None
        self.previous_sibling: HtmlElement | None = None
        self.sibling_index = 0

    def link_child(self, child: HtmlElement) -> None:
        """Record `child` as the next child element, for selectors that inspect siblings."""
        if self.last_child:
            self.last_child.has_next_sibling = True
            child.previous_sibling, child.sibling_index = self.last_child, self.last_child.sibling_index + 1
        self.last_child = child


def parse_attributes(raw_attributes: str) -> dict[str, str]:
    """Return the decoded values in `raw_attributes` by lowercase name."""
    return {name.lower(): unescape("".join(values)) for name, *values in _ATTRIBUTE_PATTERN.findall(raw_attributes)}


def decode_entities(text: str) -> str:
    """Decode the character references in `text`, dropping those that encode a sentinel."""
    return _ENTITY_PATTERN.sub(lambda match: _decode_entity(match[0]), text)


def strip_tags(html: str) -> str:
    """Remove the tags from `html`, leaving a newline for each one that breaks a line."""
    return HTML_TOKEN_PATTERN.sub(_get_tag_replacement, html) if "<" in html else html


@lru_cache(maxsize=1024)
def _decode_entity(entity: str) -> str:
    return SENTINEL_PATTERN.sub("", unescape(entity))


def _get_tag_replacement(tag: re.Match[str]) -> str:
    return "\n" if (tag["name"] or "").lower() in ("br", "div", "p", "li") else ""
