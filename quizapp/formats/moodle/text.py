"""Conversion of Moodle's text fields and category paths."""

import re
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import PurePosixPath
from urllib.parse import unquote

from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.cards.parsing.syntax import RegionKind, RegionMap
from quizapp.formats.html.css import VisibilityRules
from quizapp.formats.html.to_markdown import FrontContent, HtmlConversionReport, html_to_markdown, text_to_html
from quizapp.formats.models import MEDIA_DIRECTORY, MediaLoaders
from quizapp.formats.moodle.cloze import GAP_MARKER_PREFIX
from quizapp.formats.moodle.model import PLUGIN_FILE_PREFIX, CategoryPath, MoodleText, TextFormat

_DOUBLE_DOLLAR_MATH_PATTERN = re.compile(r"\$\$([^$]+)\$\$")
# The automatic format is HTML, but List<String> in it is meant as text.
_HTML_MARKUP_PATTERN = re.compile(r"</[a-z][a-z0-9]*>|<(?:br|hr|img)\b[^<>]*>|&#?\w+;", re.IGNORECASE)
_TAG_OR_NEWLINE_PATTERN = re.compile(r"(</?[a-z][^<>]*+>)|(?<!>)\n", re.IGNORECASE)
_IMAGE_TAG_PATTERN = re.compile(r"<img\b[^<>]*>", re.IGNORECASE)
# The URL ends where its attribute or Markdown link does.
_PLUGIN_FILE_PATTERN = re.compile(
    rf"""(?P<link>href=["']?)?(?:(?<="){PLUGIN_FILE_PREFIX}([^"<>]*)|(?<='){PLUGIN_FILE_PREFIX}([^'<>]*)"""
    rf"""|{PLUGIN_FILE_PREFIX}([^\s"'<>)]*))"""
)
_DOUBLE_BRACE_PATTERN = re.compile(r"\{(?=\{ *+[^\W\d]\w++ *+\}\})")
# One translation, for Moodle's multi-language filter and for the plugin that extends it.
_TRANSLATION_PATTERN = re.compile(
    r"""<span(?=[^<>]*\bclass=["']multilang["'])[^<>]*?\blang=["'](?P<language>[\w-]++)["'][^<>]*+>"""
    r"(?P<text>(?:(?!</?span\b).)*+)</span>"
    r"|\{mlang ++(?P<plugin_language>[\w, -]++)\}(?P<plugin_text>(?:(?!\{mlang\b).)*+)\{mlang\}",
    re.DOTALL,
)
_UNPADDED_HEADING_MARKER_PATTERN = re.compile(r"^#{1,6}+(?=[^\s#])", re.MULTILINE)
_FILE_SUFFIX_PATTERN = re.compile(r"\.[a-z0-9]{1,5}")
_CATEGORY_ROOT_PATTERN = re.compile(r"^\s*(?:\$\w+\$/?)?(?:top(?:/|$))?")
_CATEGORY_SEPARATOR_PATTERN = re.compile("(?<!/)/(?!/)")
_INLINE_VISIBILITY_RULES = VisibilityRules()


@dataclass
class TextConverter:
    """Converts the texts of one question to Markdown, and collects its warnings and media."""

    warning_messages: set[str] = field(default_factory=set)
    is_problem: bool = False  # whether the card may read {{name}} as a placeholder
    media_loaders: MediaLoaders = field(default_factory=dict)
    collapsed_texts: list[str] = field(default_factory=list)  # the Markdown of the <details> elements of fronts
    _language: str = ""  # of the first translation in the question

    def add_warning(self, message: str) -> None:
        self.warning_messages.add(message)

    def to_markdown(self, text: MoodleText, *, is_front: bool = False) -> str:
        """Convert `text`. If `is_front`, omit hidden elements, and move collapsed ones to `collapsed_texts`."""
        markdown = self._convert_text(text._replace(source=self._select_translations(text.source)), is_front)
        return _split_double_braces(markdown) if self.is_problem and "{{" in markdown else markdown

    def _select_translations(self, source: str) -> str:
        """Return `source` with only its translations into the question's first language, or else into its own."""
        if "lang" not in source or not (matches := list(_TRANSLATION_PATTERN.finditer(source))):
            return source
        self.add_warning("Only one language of its translated text was kept.")
        languages = [match["language"] or match["plugin_language"] for match in matches]
        self._language = self._language or languages[0]
        selected_language = self._language if self._language in languages else languages[0]

        def select_text(match: re.Match[str]) -> str:
            is_selected = (match["language"] or match["plugin_language"]) == selected_language
            return (match["text"] or match["plugin_text"] or "") if is_selected else ""

        return _TRANSLATION_PATTERN.sub(select_text, source)

    def _convert_text(self, text: MoodleText, is_front: bool) -> str:
        if not (source := text.source.strip()):
            return ""
        if text.text_format is TextFormat.MARKDOWN:
            source = _IMAGE_TAG_PATTERN.sub(lambda tag: self._convert_html(tag[0], text, is_front), source)
            if "`" not in source:
                source = _DOUBLE_DOLLAR_MATH_PATTERN.sub(_convert_markdown_math_delimiters, source)
            return self._link_files(_pad_heading_markers(source), text, f"{MEDIA_DIRECTORY}/")
        source = _DOUBLE_DOLLAR_MATH_PATTERN.sub(_convert_math_delimiters, source)
        if text.text_format is TextFormat.AUTO and _HTML_MARKUP_PATTERN.search(source):
            source = _TAG_OR_NEWLINE_PATTERN.sub(lambda match: match[1] or "<br>", source)  # a tag may span lines
        elif text.text_format is not TextFormat.HTML:
            return plain_text_to_markdown(source)
        return self._convert_html(source, text, is_front)

    def _convert_html(self, html: str, text: MoodleText, is_front: bool) -> str:
        report = HtmlConversionReport(warning_messages=self.warning_messages, embedded_media_loaders=self.media_loaders)
        html = self._link_files(html, text, "")
        if is_front:
            front = FrontContent(required_text=GAP_MARKER_PREFIX, collapsed_texts=self.collapsed_texts)
            markdown = html_to_markdown(html, report, _INLINE_VISIBILITY_RULES, front=front)
            if any(front.hidden_texts):
                self.add_warning("Text that Moodle hides was omitted.")
        else:
            markdown = html_to_markdown(html, report)
        if report.referenced_media_names - self.media_loaders.keys():
            self.add_warning("It refers to an image or a sound that is not in the file.")
        return markdown

    def _link_files(self, source: str, text: MoodleText, prefix: str) -> str:
        """Replace each URL in `source` of an attachment of `text` with `prefix` and the name of a new media file."""

        def link_file(match: re.Match[str]) -> str:
            if match["link"]:
                self.add_warning("A link to an attached file was omitted.")
                return match[0]
            path = unquote(re.split("[?#]", match[2] or match[3] or match[4] or "")[0])
            if not (content := text.files.get(path)):
                self.add_warning("It refers to an image or a sound that is not in the file.")
                return prefix + (match[2] or match[3] or match[4] or "")
            # Questions reuse file names, and a name such as paris.png can reveal the answer.
            suffix = PurePosixPath(path).suffix.lower()
            name = (
                f"moodle-{sha256(content).hexdigest()[:16]}{suffix if _FILE_SUFFIX_PATTERN.fullmatch(suffix) else ''}"
            )
            self.media_loaders[name] = partial(bytes, content)
            return prefix + name

        return _PLUGIN_FILE_PATTERN.sub(link_file, source) if PLUGIN_FILE_PREFIX in source else source


def plain_text_to_markdown(text: str) -> str:
    """Escape `text` except for its math, which Moodle typesets even in plain text."""
    if "$$" in text or r"\(" in text or r"\[" in text:
        return html_to_markdown(text_to_html(_DOUBLE_DOLLAR_MATH_PATTERN.sub(_convert_math_delimiters, text)))
    return escape_markdown(text)


def parse_category_path(source: str) -> CategoryPath:
    """Return the levels of `source` below its context and "top". A doubled slash is a literal one."""
    levels = _CATEGORY_SEPARATOR_PATTERN.split(_CATEGORY_ROOT_PATTERN.sub("", source))
    return tuple(filter(None, (level.replace("//", "/").strip() for level in levels)))


def format_category_path(category: CategoryPath) -> str:
    levels = (" ".join(level.split()).strip("/").replace("/", "//") for level in category)
    return "/".join(filter(None, levels))


def _pad_heading_markers(markdown: str) -> str:
    """Add the space after each heading's `#` that CommonMark requires, and Moodle's Markdown does not."""
    if "#" not in markdown:
        return markdown
    region_map = RegionMap(markdown)
    return _UNPADDED_HEADING_MARKER_PATTERN.sub(
        lambda match: f"{match[0]} " if region_map.get_kind_at(match.start()) is RegionKind.TEXT else match[0], markdown
    )


def _split_double_braces(markdown: str) -> str:
    r"""Add a space to each LaTeX group like the one in \frac{{mv}}{2}, which a problem would read as a placeholder."""
    region_map = RegionMap(markdown)
    return _DOUBLE_BRACE_PATTERN.sub(
        lambda match: "{ " if region_map.get_kind_at(match.start()) is RegionKind.MATH else "{", markdown
    )


def _convert_math_delimiters(match: re.Match[str]) -> str:
    """Convert $$…$$ to display math only on a line of its own, since Moodle authors also use it inline."""
    text, (start, end) = match.string, match.span()
    is_display = text[start - 1 : start] in ("\n", ">") and text[end : end + 1] in ("", "\n", "<")
    return rf"\[{match[1]}\]" if is_display else rf"\({match[1]}\)"


def _convert_markdown_math_delimiters(match: re.Match[str]) -> str:
    """Convert $$…$$ to inline math if it shares its line with text."""
    text, (start, end) = match.string, match.span()
    is_display = "\n" in match[0] or (text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n"))
    return match[0] if is_display else rf"\({match[1]}\)"
