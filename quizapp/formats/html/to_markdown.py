"""Conversion of the HTML that flashcard programs write to Markdown that displays the same content."""

import re
from base64 import b64decode
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from html import unescape
from itertools import batched
from typing import NamedTuple
from urllib.parse import quote, unquote

from quizapp.cards.parsing.escaping import escape_markdown, is_markdown_safe
from quizapp.formats.html.css import Visibility, VisibilityRules
from quizapp.formats.html.markdown_builder import (
    LINE_BOUNDARY_SENTINEL,
    SENTINEL_PATTERN,
    HtmlTableCell,
    MarkdownBuilder,
    add_emphasis,
    find_placeholders,
    format_blockquote,
    format_code_span,
    format_fenced_code,
    format_markdown_list,
    format_markdown_table,
)
from quizapp.formats.html.math import (
    LATEX_TEXT_DELIMITER,
    SOUND_DELIMITER,
    convert_pasted_math_to_mathjax,
    find_math_and_sound_spans,
    format_math_as_markdown,
)
from quizapp.formats.html.parser import HTML_TOKEN_PATTERN, HtmlElement, decode_entities, parse_attributes, strip_tags
from quizapp.formats.html.styles import LayoutRules, describe_color, get_effective_tags
from quizapp.formats.models import MediaLoaders, format_media_link
lazy from quizapp.formats.html.latex_text import convert_latex_text_to_html

_MAX_NESTING_DEPTH = 60
_MAX_CODE_LOOKBEHIND = 2000  # characters; keeps the conversion linear

_LIST_TAGS = {"ul", "ol"}
_CELL_TAGS = {"td", "th"}
_ROW_CONTAINER_TAGS = {"tr", "thead", "tbody", "tfoot"}
_BLOCK_TAGS = {*_LIST_TAGS, "table", "tr", "pre", "blockquote"}
_STRUCTURAL_TAGS = {"li", *_CELL_TAGS, *_ROW_CONTAINER_TAGS, *_BLOCK_TAGS}
_HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_LINE_TAGS = {"div", "dt", "dd", "center", "section", "summary", "details", "caption", "figure", "option"}
_VOID_TAGS = {"br", "hr", "img", "source", "embed", "input", "meta", "link", "col", "wbr"}
_MEDIA_TAGS = {"img", "audio", "video", "source"}
_EMBEDDED_CONTENT_TAGS = {"svg", "iframe", "object", "canvas"}
_IGNORED_TAGS = {"rp", "title", "button", "template", "noscript", *_EMBEDDED_CONTENT_TAGS}
# A start tag closes the innermost element while that is one of these.
_IMPLICITLY_CLOSED_TAGS = {"li": {"li"}, "p": {"p"}, "td": _CELL_TAGS, "th": _CELL_TAGS, "tr": {"tr", *_CELL_TAGS}}
_LINE_BREAKS = {"br": "\n", "hr": "\n\n"}
_EMPHASIS_DELIMITERS = {
    "b": "**",
    "strong": "**",
    "mark": "**",
    "i": "*",
    "em": "*",
    "s": "~~",
    "del": "~~",
    "strike": "~~",
}

_DATA_URI_PATTERN = re.compile(
    r"data:image/(?P<extension>png|jpe?g|gif|webp|avif|bmp|svg)(?:\+xml)?;base64,(?P<data>.*)", re.DOTALL
)
_LATEX_DRAWING_PATTERN = re.compile(r"\\(?:begin\{(?:tikz|circuitikz|(?:ps)?picture)|xymatrix|chemfig|includegraphics)")
_WEB_URL_PATTERN = re.compile(r"https?://", re.IGNORECASE)
_WHITESPACE_PATTERN = re.compile(r"\s")
_COLLAPSIBLE_WHITESPACE_PATTERN = re.compile(r"[ \n\r\t\xa0]{2,}|[\n\r\t\xa0]")
_INDENTATION_PATTERN = re.compile(" *\xa0[ \xa0]+")


@dataclass
class HtmlConversionReport:
    """The media that converted HTML refers to, and a message for each kind of content that was lost."""

    referenced_media_names: set[str] = field(default_factory=set)
    warning_messages: set[str] = field(default_factory=set)
    embedded_media_loaders: MediaLoaders = field(default_factory=dict)

    def add_data_uri_image(self, uri: str) -> str:
        """Store the image encoded in `uri` and return its file name, or "" if it is invalid or unsupported."""
        match = _DATA_URI_PATTERN.match(uri)
        try:
            data = b64decode(match["data"] + "==") if match else b""
        except ValueError:
            data = b""
        if not (match and data):
            self.warning_messages.add("An invalid or unsupported inline image was omitted.")
            return ""
        name = f"pasted-{sha256(data).hexdigest()[:16]}.{match['extension']}"
        self.embedded_media_loaders[name] = partial(bytes, data)
        return name


class ConversionOptions(NamedTuple):
    """How both sides of a card are converted."""

    layout_rules: LayoutRules = LayoutRules()
    rewrite_latex: Callable[[str], str] = str  # applied to each formula, in order
    marks_colors: bool = False  # whether each text color gets a distinct marking


_DEFAULT_OPTIONS = ConversionOptions()


@dataclass
class FrontContent:
    """Collects, as Markdown, what the conversion of a card's front withholds because it could reveal the answer."""

    concealed_urls: Collection[str] = ()  # links to these become plain text
    required_text: str = ""  # a <details> element that contains this stays open
    link_urls: list[str] = field(default_factory=list)
    collapsed_texts: list[str] = field(default_factory=list)  # of <details> elements
    hidden_texts: list[str] = field(default_factory=list)
    possibly_hidden_texts: list[str] = field(default_factory=list)  # those of `hidden_texts` that may be visible


def html_to_markdown(
    html: str,
    report: HtmlConversionReport | None = None,
    visibility_rules: VisibilityRules | None = None,
    *,
    front: FrontContent | None = None,
    options: ConversionOptions = _DEFAULT_OPTIONS,
) -> str:
    """Convert `html` to Markdown, recording its media and any lost content in `report`.

    Elements that `visibility_rules` hide are omitted. They and collapsed elements are collected in `front`.
    """
    if is_markdown_safe(html) and not ("\t" in html or "\xa0" in html or "  " in html):
        return html
    if "<" in html or "&" in html or "[" in html or "\\" in html:
        return _HtmlConverter(report or HtmlConversionReport(), visibility_rules, front, options).convert(html)
    return escape_markdown(_COLLAPSIBLE_WHITESPACE_PATTERN.sub(" ", html).strip())


def text_to_html(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace("\n", "<br>")


def html_to_plain_text(html: str) -> str:
    """Return the text content of `html` on one line."""
    return " ".join(unescape(strip_tags(html)).split())


class _HtmlConverter:
    """Converts one HTML fragment in a single pass, formatting each element when it closes."""

    def __init__(
        self,
        report: HtmlConversionReport,
        visibility_rules: VisibilityRules | None,
        front: FrontContent | None,
        options: ConversionOptions,
    ) -> None:
        self._report = report
        self._visibility_rules = visibility_rules
        self._front = front
        self._layout_rules, self._rewrite_latex, self._marks_colors = options
        self._sound_placeholders: set[str] = set()
        self._link_placeholders: set[str] = set()  # of remote media
        self._builder = MarkdownBuilder()
        self._stack = [HtmlElement("")]
        self._code_depth = 0
        self._tracks_siblings = bool(visibility_rules and visibility_rules.uses_siblings)
        self._tracks_font_size = False

    def convert(self, html: str) -> str:
        html = html if html.isascii() and "\0" not in html else SENTINEL_PATTERN.sub("", html)
        if "<math" in html or "mwe-math" in html:
            html = convert_pasted_math_to_mathjax(html)
        if "\\" in html or "[" in html or "<anki-" in html:
            html = self._extract_math_and_sounds(html)
        self._tracks_font_size = bool(self._visibility_rules and self._visibility_rules.may_have_zero_font_size(html))
        # `split` returns each text followed by the four groups of the next token. The last text has no token.
        tokens = batched([*HTML_TOKEN_PATTERN.split(html), "", "", "", ""], 5, strict=False)
        for text, raw_text_name, is_end_tag, tag_name, raw_attributes in tokens:
            if text:
                self._handle_text(text)
            if is_end_tag:
                self._handle_end_tag(tag_name.lower())
            elif tag_name:
                self._handle_start_tag(tag_name.lower(), raw_attributes)
            elif raw_text_name:
                self._stack[-1].link_child(HtmlElement(raw_text_name.lower()))
                if raw_text_name.lower() == "script":
                    self._report.warning_messages.add("Its scripts were omitted.")
        while len(self._stack) > 1:
            self._close_element()
        return self._builder.build_markdown("".join(self._stack[0].fragments))

    def _extract_math_and_sounds(self, html: str) -> str:
        """Replace the formulas and sound references in `html` with placeholders. Like MathJax, skip code."""
        segments, position, has_code = [], 0, "<code" in html or "<pre" in html
        for start, end, delimiter, content in find_math_and_sound_spans(html):
            if has_code and _ends_inside_code(html[max(position, start - _MAX_CODE_LOOKBEHIND) : start]):
                continue
            if delimiter == SOUND_DELIMITER:
                placeholder = self._format_media(content)
                self._sound_placeholders.add(placeholder)
            elif delimiter == LATEX_TEXT_DELIMITER:
                placeholder = convert_latex_text_to_html(self._rewrite_latex(content), self._format_math)
            else:
                placeholder = self._format_math(delimiter, self._rewrite_latex(content))
            segments += [html[position:start], placeholder]
            position = end
        return "".join([*segments, html[position:]])

    def _format_math(self, opening_delimiter: str, latex: str) -> str:
        if _LATEX_DRAWING_PATTERN.search(latex):
            self._report.warning_messages.add("A LaTeX drawing was kept as source code.")
        markdown = format_math_as_markdown(opening_delimiter, latex.strip())
        return markdown and self._builder.create_placeholder(markdown)

    def _handle_text(self, html: str) -> None:
        text = decode_entities(html) if "&" in html else html
        if text.isspace() and not self._code_depth:  # such as the indentation of a template
            text = " "
        elif not text.isprintable():
            text = text.replace("\xa0", " ") if self._code_depth else self._normalize_whitespace(text)
        if self._stack[-1].has_zero_font_size and text != " ":
            self._withhold_element(("span",), HtmlElement("span"), text, Visibility.HIDDEN)
        else:
            self._stack[-1].fragments.append(text)

    def _normalize_whitespace(self, text: str) -> str:
        """Convert whitespace to spaces, except the no-break spaces with which Anki's editor indents code."""
        element, indent = self._stack[-1], _INDENTATION_PATTERN.match(text)
        is_line_start = element.fragments[-1] == "\n" if element.fragments else element.tag_name == "div"
        if indent and is_line_start and text.strip():
            text = self._builder.create_placeholder("\xa0" * indent.end()) + text[indent.end() :]
        return _WHITESPACE_PATTERN.sub(" ", text)

    def _handle_start_tag(self, tag_name: str, raw_attributes: str) -> None:
        while self._stack[-1].tag_name in _IMPLICITLY_CLOSED_TAGS.get(tag_name, ()):
            self._close_element()
        element = HtmlElement(tag_name, raw_attributes)
        if self._tracks_siblings:
            self._stack[-1].link_child(element)
        if self._tracks_font_size and self._visibility_rules:
            element.has_zero_font_size = self._visibility_rules.has_zero_font_size(element, self._stack)
        if tag_name in _MEDIA_TAGS:
            # The alt text is dropped: a browser hides it, and it often reveals the answer.
            media = self._format_media(parse_attributes(raw_attributes).get("src", ""))
            if tag_name == "img" and (visibility := self._get_visibility(element)) is not Visibility.VISIBLE:
                self._withhold_element(("span",), HtmlElement("span"), media, visibility)
            else:
                self._stack[-1].fragments.append(media)
        if tag_name in _VOID_TAGS:
            self._stack[-1].fragments.append(_LINE_BREAKS.get(tag_name, ""))
        elif len(self._stack) < _MAX_NESTING_DEPTH:
            self._stack.append(element)
            self._code_depth += (_resolve_tags(element)[0] if raw_attributes else tag_name) == "pre"

    def _handle_end_tag(self, tag_name: str) -> None:
        if self._stack[-1].tag_name == tag_name:
            self._close_element()
            return
        for depth in range(len(self._stack) - 1, 0, -1):
            if self._stack[depth].tag_name == tag_name:
                while len(self._stack) > depth:
                    self._close_element()
                return

    def _close_element(self) -> None:
        """Pop the innermost element and append its converted content to its parent."""
        element = self._stack.pop()
        tags, text = _resolve_tags(element), "".join(element.fragments)
        tag = tags[0]
        self._code_depth -= tag == "pre"
        if tag in _EMBEDDED_CONTENT_TAGS:
            self._report.warning_messages.add("A drawing or an embedded page was omitted.")
        if tag in _IGNORED_TAGS:
            return
        if self._visibility_rules and (visibility := self._get_visibility(element)) is not Visibility.VISIBLE:
            self._withhold_element(tags, element, text, visibility)
        elif self._front and tag == "summary" and _is_collapsed(parent := self._stack[-1]):
            parent.summary += self._format_inline(tag, element, text)
        elif self._front and _is_collapsed(element):
            self._append_element(tags, element, element.summary + self._collapse_details(self._front, text))
        elif self._marks_colors and (color := describe_color(element.raw_attributes)) and text.strip():
            text = add_emphasis(text, "~~" if color == "faded" else "**")
            self._append_element(tags[:1], element, text if color in ("faded", "neutral") else f"{text} ({color})")
        else:
            self._append_element(tags, element, text)

    def _get_visibility(self, element: HtmlElement) -> Visibility:
        rules = self._visibility_rules
        return rules.get_visibility(element, self._stack) if rules else Visibility.VISIBLE

    def _withhold_element(self, tags: Sequence[str], element: HtmlElement, text: str, visibility: Visibility) -> None:
        """Collect a hidden `element` instead of appending it. Its sounds stay, since Anki plays them regardless."""
        for placeholder in find_placeholders(self._sound_placeholders, text):
            self._stack[-1].fragments.append(placeholder)
            text = text.replace(placeholder, "")
        if self._front:
            self._stack.append(HtmlElement(""))
            self._append_element(tags, element, text)
            markdown = self._builder.build_markdown("".join(self._stack.pop().fragments))
            self._front.hidden_texts.append(markdown)
            if markdown and visibility is Visibility.UNKNOWN:
                self._front.possibly_hidden_texts.append(markdown)

    def _collapse_details(self, front: FrontContent, text: str) -> str:
        """Move `text`, the body of a <details> element, to `front`, and return whatever remains displayed."""
        markdown = self._builder.build_markdown(text)
        if front.required_text and front.required_text in markdown:
            return text
        front.collapsed_texts.append(markdown)
        return ""

    def _append_element(self, tags: Sequence[str], element: HtmlElement, text: str) -> None:
        parent, tag = self._stack[-1], tags[0]
        if self._code_depth:
            parent.fragments.append(
                LINE_BOUNDARY_SENTINEL + text + LINE_BOUNDARY_SENTINEL if tag in _LINE_TAGS else text
            )
        elif tag not in _STRUCTURAL_TAGS or not self._append_structural_element(tag, element, text):
            for tag in reversed(tags):
                text = self._format_inline(tag, element, text)
            parent.fragments.append(text)

    def _append_structural_element(self, tag: str, element: HtmlElement, text: str) -> bool:
        """Add a block, list item, row or cell to its parent. Return False if it is outside its list or table."""
        parent = self._stack[-1]
        if tag == "li" and parent.tag_name in _LIST_TAGS:
            parent.list_items.append(self._builder.build_markdown(text))
        elif tag in _CELL_TAGS and parent.tag_name == "tr":
            cell = HtmlTableCell(self._builder.build_markdown(text), parse_attributes(element.raw_attributes))
            parent.table_rows = parent.table_rows or [[]]
            parent.table_rows[0].append(cell)
        elif tag in _LIST_TAGS and parent.tag_name in _LIST_TAGS and parent.list_items:
            parent.list_items[-1] += "\n" + self._format_block(tag, element, text)
        elif tag in _ROW_CONTAINER_TAGS and parent.tag_name.startswith("t"):
            parent.table_rows += element.table_rows
            parent.fragments.append(text)
        elif tag in _BLOCK_TAGS:
            parent.fragments.append(self._builder.create_block_placeholder(self._format_block(tag, element, text)))
        else:
            return False
        return True

    def _format_block(self, tag: str, element: HtmlElement, text: str) -> str:
        if tag == "pre":
            return format_fenced_code(self._builder.build_code_text(text))
        direct_content = text and self._builder.build_markdown(text)
        if tag == "blockquote":
            return format_blockquote(direct_content)
        if tag in _LIST_TAGS:
            attributes = parse_attributes(element.raw_attributes)
            block = format_markdown_list(element.list_items, attributes, is_ordered=tag == "ol")
        else:
            block = format_markdown_table(element.table_rows)
        return f"{direct_content}\n\n{block}".strip("\n")

    def _format_inline(self, tag: str, element: HtmlElement, text: str) -> str:
        if tag in _EMPHASIS_DELIMITERS:
            return add_emphasis(text, _EMPHASIS_DELIMITERS[tag])
        if tag in _LINE_TAGS or tag == "li":
            if element.raw_attributes and self._layout_rules.is_inline(element.tag_name, element.raw_attributes):
                line = text.strip(f" {LINE_BOUNDARY_SENTINEL}")
                if "\n" not in line and LINE_BOUNDARY_SENTINEL not in line:
                    return f" {line} "
            return LINE_BOUNDARY_SENTINEL + text + LINE_BOUNDARY_SENTINEL
        if tag == "p" or tag in _HEADING_TAGS:
            return f"\n\n{text if tag == 'p' else add_emphasis(text, '**')}\n\n"
        if not text.strip():
            return text
        if tag in ("sup", "sub", "u"):
            return self._wrap_in_markup(f"<{tag}>", text, f"</{tag}>")
        if tag in ("code", "kbd", "tt"):
            return self._builder.create_placeholder(format_code_span(self._builder.build_code_text(text)))
        if tag == "a" and _WEB_URL_PATTERN.match(url := parse_attributes(element.raw_attributes).get("href", "")):
            return self._format_anchor(text, url)
        return f"({text})" if tag == "rt" else text

    def _format_media(self, source: str) -> str:
        if _WEB_URL_PATTERN.match(source):
            self._report.warning_messages.add("A remote image or sound was converted to a link.")
            placeholder = self._builder.create_placeholder(
                self._builder.build_markdown(self._format_link("media", source))
            )
            self._link_placeholders.add(placeholder)
            return placeholder
        if source.startswith("data:"):
            name = self._report.add_data_uri_image(source)
        elif name := unquote(source).strip():
            self._report.referenced_media_names.add(name)
        return name and self._builder.create_placeholder(format_media_link(name))

    def _format_anchor(self, text: str, url: str) -> str:
        """Return a link with `text`. Links cannot nest, so those to remote media precede it, or replace it."""
        media_links = find_placeholders(self._link_placeholders, text)
        for placeholder in media_links:
            text = text.replace(placeholder, "")
        has_text = text.strip(f" \n{LINE_BOUNDARY_SENTINEL}")
        return " ".join([*media_links, self._format_link(text, url) if has_text else text]).rstrip(" ")

    def _format_link(self, text: str, url: str) -> str:
        url = quote(url, safe="/:?#@!&+,;=%")
        if self._front:
            self._front.link_urls.append(url)
            if url in self._front.concealed_urls:
                return text
        if "\n" in text or LINE_BOUNDARY_SENTINEL in text:  # link text cannot span blocks
            return f"{text} {self._builder.create_placeholder(f'<{url}>')}"
        return self._wrap_in_markup("[", text, f"]({url})")

    def _wrap_in_markup(self, opening: str, text: str, closing: str) -> str:
        return self._builder.create_placeholder(opening) + text + self._builder.create_placeholder(closing)


def _resolve_tags(element: HtmlElement) -> Sequence[str]:
    """Return the tags that determine how `element` is converted, outermost first."""
    attributes = element.raw_attributes
    if "katex-html" in attributes or element.tag_name == "mjx-math":
        return ["template"]  # ignored, because it only renders the adjacent MathML
    is_styled = "style" in attributes or "color" in attributes
    return get_effective_tags(element.tag_name, attributes) if is_styled else (element.tag_name,)


def _is_collapsed(element: HtmlElement) -> bool:
    return element.tag_name == "details" and "open" not in parse_attributes(element.raw_attributes)


def _ends_inside_code(html: str) -> bool:
    return any(html.rfind(f"<{tag}") > html.rfind(f"</{tag}") for tag in ("code", "pre"))
