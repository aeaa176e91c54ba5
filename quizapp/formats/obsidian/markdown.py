"""Convert Obsidian's Markdown to a deck's: embeds, wiki links, highlights, callouts, HTML and line breaks."""

import re
from functools import partial
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from textwrap import dedent
from urllib.parse import unquote

from quizapp.cards.media import MEDIA_SUFFIXES
from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.formats.html.parser import parse_attributes
from quizapp.formats.models import ConversionError, MediaLoaders, format_media_link
from quizapp.formats.obsidian.cloze import MARKER_CHARACTERS
from quizapp.formats.obsidian.parser import BLOCK_ID_PATTERN, FRONT_MATTER_PATTERN, HEADING_PATTERN
from quizapp.formats.obsidian.vault import Vault
from quizapp.formats.obsidian.verbatim import PLACEHOLDER_REGEX, VerbatimSpans
lazy from quizapp.formats.html.to_markdown import html_to_markdown

MAX_EMBED_DEPTH = 3
MAX_EMBEDDED_NOTE_COUNT = 20  # for one side of a card
MAX_MEDIA_FILE_BYTES = 256 * 2**20

_COMMENT_PATTERN = re.compile(r"%%.*?%%|<!--(?:(?!<!--).)*?-->", re.DOTALL)
_LINK_PATTERN = re.compile(
    r"(?<!\\)(?P<embed>!?)(?:\[\[(?P<wiki_target>[^\[\]|\n]*+)(?:\|(?P<alias>[^\[\]\n]*+))?\]\]"
    r"|\[(?P<label>[^\[\]\n]*+)\]\((?:<(?P<quoted_target>[^<>\n]*+)>|(?P<target>(?:[^\s()]|\([^\s()]*+\))++))"
    r'(?: +"[^"\n]*+")?\))'
    r"|<img\b(?P<attributes>[^<>]*+)>"
)
_URL_PATTERN = re.compile(r"(?:https?|mailto):", re.IGNORECASE)
_HTML_BLOCK_PATTERN = re.compile(r"<(table|ul|ol)\b(?:(?!<\1\b).)*?</\1>", re.DOTALL)
# A <details> element or a folded callout, whose content Obsidian shows only after a click.
_COLLAPSED_PATTERN = re.compile(
    r"<details(?![^<>]*\bopen\b)[^<>]*+>(?P<content>(?:(?!</?details\b).)*+)</details>"
    r"|^(?P<callout> *+> *+\[![^\]\n]{1,80}\]-[^\n]*+)(?P<quote>(?:\n *+>[^\n]*+)++)",
    re.DOTALL | re.MULTILINE,
)
_REPLACEMENTS = tuple(
    (re.compile(regex, re.MULTILINE), replacement)
    for regex, replacement in (
        (r"^([> ]*> *)\[!([\w-]+)[^\]\n]{0,50}\][-+]? *$", r"\1**\2**"),  # a callout without a title
        (r"^([> ]*> *)\[![^\]\n]{1,80}\][-+]? *", r"\1"),
        # In Obsidian, a table that starts in a quote continues without the quote's marker.
        (r"^( *> *)\|.*(?:\n\|.*)+", lambda match: match[0].replace("\n", f"\n{match[1]}")),
        (r"==(?=[^\s=])\**+((?:(?!==).)+?)\**(?<=\S)==", r"**\1**"),
        (r"</?(?:b|strong|mark)(?: [^<>]*+)?>", "**"),
        (r"</?(?:i|em)>", "*"),
        (r"</summary>\s*", "\n"),
        (r"</?(?:span|font|div|p|center|small|big|details|summary)(?: [^<>]*+)?>", ""),
        # In a deck, these escapes would delimit math.
        (r"\\([\[\]()])|(\\\\)", lambda match: match[2] or f"&#{ord(match[1])};"),
    )
)
_BLOCK_START_PATTERN = re.compile(r"[\s>]*+(?:$|[-+*](?!\S)|\d+[.)][ \t]|#{1,6} |\||[-=_*]{3,}$|[-:| ]+\|[-:| ]+$)")
_CLOSED_LINE_PATTERN = re.compile(r"[\s>]*+(?:$|#{1,6} |\||[-=_*]{3,}$)|.*(?:\\|<br ?/?>)$")


class MarkdownConverter:
    """Converts the texts of one vault, and collects their media and warnings."""

    def __init__(self, vault: Vault, media_loaders: MediaLoaders) -> None:
        self.warning_messages: set[str] = set()  # the caller clears it
        self._vault, self._media_loaders = vault, media_loaders
        self._media_names_by_path: dict[Path, str] = {}
        self._embedded_note_count = 0

    def convert_text(self, text: str, spans: VerbatimSpans, note_path: Path, depth: int = 0) -> str:
        """Return the deck Markdown for `text`, a part of `note_path` that `spans` masked."""
        if not depth:
            self._embedded_note_count = 0
        text = _COMMENT_PATTERN.sub("", text)
        text = _LINK_PATTERN.sub(lambda link: self._convert_link(link, spans, note_path, depth), text)
        text = _HTML_BLOCK_PATTERN.sub(lambda block: f"\n\n{html_to_markdown(block[0])}\n\n", text)
        for pattern, replacement in _REPLACEMENTS:
            text = pattern.sub(replacement, text)
        return dedent(spans.restore_text(_add_hard_breaks(text, spans))).strip()

    def convert_front(self, text: str, spans: VerbatimSpans, note_path: Path) -> tuple[str, str]:
        """Convert `text` like `convert_text`. Return its visible part, and the part that is collapsed or folded."""
        collapsed_texts = []

        def remove_content(match: re.Match[str]) -> str:
            collapsed_texts.append(match["content"] or match["quote"] or "")
            return match["callout"] or ""

        visible_text = _COLLAPSED_PATTERN.sub(remove_content, text)
        collapsed_markdown = (
            self.convert_text("\n\n".join(collapsed_texts), spans, note_path) if collapsed_texts else ""
        )
        return self.convert_text(visible_text, spans, note_path), collapsed_markdown

    def _convert_link(self, link: re.Match[str], spans: VerbatimSpans, note_path: Path, depth: int) -> str:
        if link["attributes"] is not None:
            target = parse_attributes(link["attributes"]).get("src", "")
        else:  # in a table, the | before an alias is escaped
            target = (link["wiki_target"] or link["quoted_target"] or link["target"] or "").removesuffix("\\")
        is_embed, is_wiki_link = link["embed"] != "", link["wiki_target"] is not None
        if _URL_PATTERN.match(target):
            if not is_embed and not is_wiki_link:
                return f"[{link['label']}]" + spans.create_placeholder(spans.restore_text(f"(<{target}>)"))
            self.warning_messages.add("It embeds a file from the web, which was kept as a link.")
            return spans.create_placeholder(spans.restore_text(f"[embedded file](<{target}>)"))
        if not is_embed:
            name = " > ".join(part for part in target.split("#") if part and not part.startswith("^"))
            return link["label"] or link["alias"] or name
        target = spans.restore_text(target if is_wiki_link else unquote(target))
        return spans.create_placeholder(self._convert_embed(target, note_path, depth))

    def _convert_embed(self, target: str, note_path: Path, depth: int) -> str:
        name, _, anchor = target.partition("#")
        path = self._vault.resolve_link(name, note_path) if name else note_path
        if path and path.name.endswith((".excalidraw", ".excalidraw.md")):  # that plugin can export a copy
            exported_names = (f"{path.name.removesuffix('.md')}{suffix}" for suffix in (".svg", ".png"))
            path = next(filter(None, (self._vault.resolve_link(name, path) for name in exported_names)), path)
        if path and path.suffix.lower() in MEDIA_SUFFIXES and path.stat().st_size <= MAX_MEDIA_FILE_BYTES:
            return format_media_link(self._add_media_file(path))
        if path and path.suffix == ".md" and (text := self._read_section(path, anchor, depth)):
            spans = VerbatimSpans()
            return f"\n\n{self.convert_text(spans.mask_text(text), spans, path, depth + 1)}\n\n"
        if path:
            self.warning_messages.add("It embeds a document, drawing or section that cannot be imported.")
        else:
            self.warning_messages.add("It embeds a file that is not in the vault.")
        return f"*(missing: {escape_markdown(name or anchor or '?')})*"

    def _read_section(self, path: Path, anchor: str, depth: int) -> str:
        """Return the part of the note `path` under the heading or block ID `anchor`, or "" if it is unavailable."""
        self._embedded_note_count += 1
        if depth >= MAX_EMBED_DEPTH or self._embedded_note_count > MAX_EMBEDDED_NOTE_COUNT:
            return ""
        try:
            text = re.sub(f"[{''.join(MARKER_CHARACTERS)}]", "", self._vault.read_note(path))
        except ValueError:
            return ""
        if front_matter := FRONT_MATTER_PATTERN.match(text):
            text = "" if "excalidraw-plugin:" in front_matter[1] else text[front_matter.end() :]
        spans = VerbatimSpans()
        text = spans.mask_text(text)
        if anchor:
            text = _find_block(text, anchor[1:]) if anchor[0] == "^" else _find_section(text, anchor.rpartition("#")[2])
        return spans.restore_text(BLOCK_ID_PATTERN.sub("", text)).strip()

    def _add_media_file(self, path: Path) -> str:
        """Return the name under which `path` is imported. Directories may hold different files with one name."""
        if path not in self._media_names_by_path:
            name = path.name.encode(errors="replace").decode()
            if name in self._media_loaders:
                name = f"{sha256(_read_media_file(path)).hexdigest()[:8]}-{name}"
            self._media_names_by_path[path], self._media_loaders[name] = name, partial(_read_media_file, path)
        return self._media_names_by_path[path]


def _read_media_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConversionError(f"{path} cannot be read: {error.strerror}. Nothing was imported.") from error


def _find_section(text: str, heading_text: str) -> str:
    """Return the heading `heading_text` and its content. A link omits a heading's punctuation."""
    expected_words, level = re.findall(r"\w+", heading_text.casefold()), 0
    lines: list[str] = []
    for line in text.split("\n"):
        heading = HEADING_PATTERN.match(line)
        if heading and len(heading[1]) <= level:
            break
        if heading and not level and re.findall(r"\w+", heading[2].casefold()) == expected_words:
            level = len(heading[1])
        if level:
            lines.append(line)
    return "\n".join(lines)


def _find_block(text: str, block_id: str) -> str:
    """Return the paragraph or list item that ends in `block_id`. An ID on its own line follows its block."""
    end = next((match.start() for match in BLOCK_ID_PATTERN.finditer(text) if match[1] == block_id), 0)
    paragraph = text[:end].rstrip().rpartition("\n\n")[2]
    last_line = paragraph.rpartition("\n")[2]
    return last_line if text[end - 1 : end] == " " and _BLOCK_START_PATTERN.match(last_line) else paragraph


def _add_hard_breaks(text: str, spans: VerbatimSpans) -> str:
    """End each line inside a paragraph with a backslash, since Obsidian displays every newline."""

    def is_block(placeholder: str) -> bool:
        if not re.fullmatch(PLACEHOLDER_REGEX, placeholder):
            return False
        return spans.restore_text(placeholder).startswith(("$$", "```", "~~~", "\n"))

    lines = [line.rstrip() for line in text.split("\n")]
    for index, (line, next_line) in enumerate(pairwise(lines.copy())):
        starts_quote = next_line.lstrip().startswith(">") and not line.lstrip().startswith(">")
        is_boundary = starts_quote or _CLOSED_LINE_PATTERN.match(line) or _BLOCK_START_PATTERN.match(next_line)
        if not (is_boundary or is_block(line[-1:]) or is_block(next_line.lstrip(" \t>")[:1])):
            lines[index] += "\\"
    return "\n".join(lines)
