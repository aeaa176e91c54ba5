"""The style sheets of a note type: those in media files, and the content that they add to a card."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from unicodedata import normalize
from urllib.parse import unquote

from quizapp.formats.anki.database import AnkiNoteType
from quizapp.formats.html.css_selectors import split_selector_list
from quizapp.formats.html.parser import parse_attributes
from quizapp.formats.html.styles import SIMPLE_SELECTOR_PATTERN, list_css_rules, list_simple_selectors
from quizapp.formats.models import MediaLoaders

_MAX_STYLE_SHEET_BYTES = 2**21
_MAX_STYLE_SHEET_COUNT = 20  # for one template or field
_MAX_CONTENT_SELECTOR_COUNT = 5000
_REFERENCE_PATTERN = re.compile(
    r"/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|<link\b(?=[^<>]*stylesheet)(?P<attributes>[^<>]*+)>"
    r"""|@import\s*+(?:url\(\s*+)?["']?(?P<url>[^"'()<>\n]++)[^;<>{}\n]*+;?""",
    re.IGNORECASE | re.DOTALL,
)
_BACKGROUND_REGEX = r"background(?:-image)?\s*+:[^;<>{}]{0,200}?url\("
# A string counts if it has a letter or a digit, unlike a bullet, a quotation mark or an icon's escape sequence.
_CONTENT_PATTERN = re.compile(
    rf"""{_BACKGROUND_REGEX}|(?<![\w-])content\s*+:\s*+(?:["'][^\w"'\\]*+\w|[^;]{{0,200}}?(?:attr|url|var|counter)\()"""
)
_BACKGROUND_PATTERN = re.compile(_BACKGROUND_REGEX)
_CONDITION_PATTERN = re.compile(r"::?[\w-]++(?:\([^()]*+\))?|\[[^\[\]]*+\]")
_START_TAG_PATTERN = re.compile(r"<([a-zA-Z][\w-]*+)([^<>]*+)>")
_CONTAINER_HTML = '<html><body class="card"><div id="qa">'


class StyleSheetInliner:
    """Replaces each `<link>` and `@import` that refers to a media file with the rules of that file."""

    def __init__(self, media_loaders: MediaLoaders) -> None:
        self._read_media = cache(lambda name: media_loaders[name]() if name in media_loaders else None)

    def inline_note_type(self, note_type: AnkiNoteType) -> AnkiNoteType:
        templates = [
            replace(template, front=self.inline_text(template.front), back=self.inline_text(template.back))
            for template in note_type.templates
        ]
        return replace(note_type, templates=templates, css=self.inline_text(note_type.css))

    def inline_text(self, source: str) -> str:
        """Return the HTML or CSS `source` with its style sheets. A reference to a missing or oversized file stays."""
        inlined_names = set[str]()

        def inline_reference(reference: re.Match[str]) -> str:
            name = normalize("NFC", unquote(_get_url(reference).partition("?")[0])).removeprefix("./")
            if name in inlined_names:
                return ""
            content = self._read_media(name) if len(inlined_names) < _MAX_STYLE_SHEET_COUNT else None
            if content is None or len(content) > _MAX_STYLE_SHEET_BYTES:
                return reference[0]
            inlined_names.add(name)
            css = _REFERENCE_PATTERN.sub(inline_reference, content.decode("utf-8-sig", "replace").replace("<", " "))
            return css if reference["url"] else f"<style>{css}</style>"

        return _REFERENCE_PATTERN.sub(inline_reference, source) if has_style_sheet_syntax(source) else source


class StyleLosses:
    """Finds what the styles of a template do that its converted cards lack."""

    def __init__(self, css: str, template_html: str) -> None:
        """`css` includes the <style> elements of `template_html`, which has both sides."""
        self._template_selectors = _collect_simple_selectors(_CONTAINER_HTML + template_html)
        self._content_selectors = [
            frozenset(SIMPLE_SELECTOR_PATTERN.findall(_CONDITION_PATTERN.sub("", selector)))
            for selector_list, declarations in list_css_rules(css)
            if _CONTENT_PATTERN.search(declarations)
            for selector in split_selector_list(selector_list)
        ][:_MAX_CONTENT_SELECTOR_COUNT]
        self._has_missing_sheet = _has_missing_sheet(css) or _has_missing_sheet(template_html)
        self._has_background = bool(_BACKGROUND_PATTERN.search(" ".join(_list_attributes(template_html))))
        self.is_possible = bool(self._content_selectors) or self._has_missing_sheet or self._has_background

    def list_warnings(self, fields: Iterable[str]) -> list[str]:
        """Return the warnings for a note with `fields`. A selector counts if each of its parts occurs in the card."""
        html, messages = "".join(fields), []
        if self._has_missing_sheet or _has_missing_sheet(html):
            messages.append("A style sheet is remote, missing or too large, so its front may show hidden text.")
        has_content = self._has_background or ("url(" in html and bool(_BACKGROUND_PATTERN.search(html)))
        if self._content_selectors and not has_content:
            selectors = self._template_selectors | _collect_simple_selectors(html)
            has_content = any(map(selectors.issuperset, self._content_selectors))
        if has_content:
            messages.append("Text or a background image that a style adds was omitted.")
        return messages


def has_style_sheet_syntax(source: str) -> bool:
    """Return whether `source` may refer to a style sheet. This is much faster than finding the reference."""
    return "stylesheet" in source or "@import" in source


def _get_url(reference: re.Match[str]) -> str:
    return (reference["url"] or parse_attributes(reference["attributes"] or "").get("href", "")).strip()


def _has_missing_sheet(source: str) -> bool:
    """Return whether `source` still refers to a style sheet, other than that of a web font."""
    urls = map(_get_url, _REFERENCE_PATTERN.finditer(source)) if has_style_sheet_syntax(source) else ()
    return any(url and "font" not in url.lower() for url in urls)


def _list_attributes(html: str) -> list[str]:
    return [raw_attributes for _, raw_attributes in _START_TAG_PATTERN.findall(html)]


def _collect_simple_selectors(html: str) -> set[str]:
    return set[str]().union(*(list_simple_selectors(*tag) for tag in set(_START_TAG_PATTERN.findall(html))))
