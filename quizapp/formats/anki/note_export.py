"""Conversion of cards to notes of the two Anki note types that every export contains."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from quizapp.cards.answer_types import TEXT_ANSWER_KEYWORDS
from quizapp.cards.card import Card
from quizapp.cards.cloze import ClozeText
from quizapp.cards.media import MediaError
from quizapp.cards.parsing.escaping import strip_inline_markup
from quizapp.cards.parsing.fields import parse_card_fields
from quizapp.cards.question import Question
from quizapp.cards.sections import has_sections
from quizapp.formats.anki.cloze import CLOZE_CLOSE, CLOZE_OPEN, CLOZE_SEPARATOR, unmask_cloze_delimiters
from quizapp.formats.anki.database import (
    BASIC_EXPORT_TYPE_ID,
    CLOZE_EXPORT_TYPE_ID,
    FIELD_SEPARATOR,
    AnkiCardTemplate,
    AnkiNoteType,
)
from quizapp.formats.anki.scheduling import card_id_to_guid
from quizapp.formats.html.markdown_builder import format_list_item, join_paragraphs
from quizapp.formats.models import ExportNote, sample_distinct_questions
lazy from quizapp.formats.html.from_markdown import MathJaxHtmlRenderer

_PLAIN_TEXT_PATTERN = re.compile(rf"(?!\d+[.)]\s)[^\W_][^\\`$*_<>&~\[{{\n\x1f⁅⁆{CLOZE_OPEN}]*+")
_ANKI_SYNTAX_PATTERN = re.compile(r"\\(?=[(\[])|\[(?=sound:|\$|latex\])|\{(?=\{c\d)")
_PREMATURE_CLOZE_END_PATTERN = re.compile(rf"\}}(?=[}}{CLOZE_CLOSE}])")
_UNSAFE_FILE_NAME_CHARACTER_PATTERN = re.compile(r"[^\w .()-]")
_IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".avif", ".bmp", ".tif", ".tiff")

_HINT_TEMPLATE = "{{#Hint}}<div>{{hint:Hint}}</div>{{/Hint}}"
_BACK_PREFIX = "{{FrontSide}}<hr id=answer>"
_CARD_CSS = """.card { font-family: sans-serif; font-size: 20px; max-width: 40em; margin: 1em auto; }
.cloze { font-weight: bold; color: #2f7fd6; }
table { border-collapse: collapse; }
td, th { border: 1px solid #888; padding: 0.2em 0.6em; }
"""
EXPORT_NOTE_TYPES = {
    BASIC_EXPORT_TYPE_ID: AnkiNoteType(
        name="quizapp card",
        field_names=["Front", "Back", "Hint", "Typed", "Reverse"],
        templates=[
            AnkiCardTemplate(
                name="Forward",
                front="{{Front}}" + _HINT_TEMPLATE + "{{#Typed}}{{type:Typed}}{{/Typed}}",
                back=_BACK_PREFIX + "{{Back}}",
            ),
            AnkiCardTemplate(name="Reverse", front="{{#Reverse}}{{Back}}{{/Reverse}}", back=_BACK_PREFIX + "{{Front}}"),
        ],
        css=_CARD_CSS,
    ),
    CLOZE_EXPORT_TYPE_ID: AnkiNoteType(
        name="quizapp cloze",
        is_cloze=True,
        field_names=["Text", "Extra", "Hint", "Typed"],
        templates=[
            AnkiCardTemplate(
                name="Cloze",
                front="{{cloze:Text}}" + _HINT_TEMPLATE + "{{#Typed}}{{type:cloze:Text}}{{/Typed}}",
                back="{{cloze:Text}}{{#Typed}}{{type:cloze:Text}}{{/Typed}}<div>{{Extra}}</div>",
            )
        ],
        css=_CARD_CSS,
    ),
}


class AnkiNote(NamedTuple):
    guid: str
    note_type_id: int
    fields: list[str]  # HTML
    cards: list[tuple[int, int]]  # each card's 0-based ordinal in Anki and its index in `ExportNote.cards`
    has_history: bool = True  # among the variants of a problem, only the first has


class AnkiNoteExporter:
    """Builds Anki notes, and collects the media files that they refer to and warnings about lost content."""

    _resolve_media_path: Callable[[str], Path]

    def __init__(self, variant_count: int) -> None:
        self.media_paths: dict[str, Path] = {}  # by file name in the package
        self.warning_messages: set[str] = set()
        self._variant_count = variant_count

    def build_notes(self, note: ExportNote) -> list[AnkiNote]:
        """Return the Anki notes for `note`. Raise DeckError if a question cannot be generated."""
        self._resolve_media_path = note.resolve_media_path
        card, guid = note.cards[0], card_id_to_guid(note.key)
        source = parse_card_fields(note.block_text, 1) if card.kind == "cloze" else None
        # The cloze note type has one text for all its cards, and only a deletion can be typed.
        is_irregular_cloze = source and (has_sections(source) or source.get_directives("text"))
        if card.is_computed or card.kind not in ("basic", "cloze") or is_irregular_cloze:
            return [
                variant
                for index, sibling in enumerate(note.cards)
                for variant in self._build_variants(sibling, index, f"{guid}.{index + 1}" if index else guid)
            ]
        hints = self._render_hints(card.ask()) if "\n@hint" in note.block_text else ""
        if source:
            text, numbers = self._render_cloze(source.question)
            fields = [text, self._render_html(source.answer or ""), hints, "y" if card.is_auto_graded else ""]
            cards = [(numbers[sibling.sibling_key] - 1, index) for index, sibling in enumerate(note.cards)]
            return [AnkiNote(guid, CLOZE_EXPORT_TYPE_ID, fields, cards)]
        typed_answer = escape(strip_inline_markup(card.answer)) if card.is_auto_graded else ""
        reverse_flag, cards = ("y", [(0, 0), (1, 1)]) if len(note.cards) > 1 else ("", [(0, 0)])
        fields = [self._render_html(card.question), self._render_html(card.answer), hints, typed_answer, reverse_flag]
        return [AnkiNote(guid, BASIC_EXPORT_TYPE_ID, fields, cards)]

    def _build_variants(self, card: Card, card_index: int, guid: str) -> Iterator[AnkiNote]:
        """Yield distinct questions of `card` as basic notes."""
        is_text_typed = card.kind in TEXT_ANSWER_KEYWORDS or (card.kind == "cloze" and card.is_auto_graded)
        for number, question in enumerate(sample_distinct_questions(card, self._variant_count), 1):
            front = self._render_html(_format_front(question))
            back = self._render_html(join_paragraphs(question.answer, question.solution))
            fields = [
                front,
                back,
                self._render_hints(question),
                escape(question.key) if is_text_typed else "",
                "",
            ]
            variant_guid = guid if number == 1 else f"{guid}.v{number}"
            yield AnkiNote(variant_guid, BASIC_EXPORT_TYPE_ID, fields, [(0, card_index)], has_history=number == 1)
        if card.is_randomized:
            self.warning_messages.add("Anki cannot generate values, so it was exported as fixed variants.")
        elif card.is_auto_graded and not is_text_typed:
            self.warning_messages.add("Anki cannot grade it, so you will rate your own answer.")

    @cached_property
    def _renderer(self) -> MathJaxHtmlRenderer:
        """Created on first use, so that exporting plain text does not load the Markdown parser."""
        return MathJaxHtmlRenderer(_escape_anki_syntax, self._render_media)

    def _render_html(self, markdown: str) -> str:
        if not markdown or _PLAIN_TEXT_PATTERN.fullmatch(markdown):
            return markdown
        html = self._renderer.render_html(markdown).replace(FIELD_SEPARATOR, " ")
        if CLOZE_OPEN in html:
            html = _PREMATURE_CLOZE_END_PATTERN.sub("&#125;", html).replace("::", ":&#58;")
        return unmask_cloze_delimiters(html)

    def _render_hints(self, question: Question) -> str:
        return self._render_html("\n\n".join(hint for part in (question, *question.parts) for hint in part.hints))

    def _render_cloze(self, source: str) -> tuple[str, dict[str, int]]:
        """Return `source` as HTML in Anki's cloze syntax, and the cloze number of each sibling key."""
        cloze = ClozeText(source, 1)
        numbers = {key: int(key[1:]) if cloze.is_numbered else n for n, key in enumerate(cloze.sibling_keys, 1)}
        replacements = []
        for deletion in cloze.deletions:
            joined_numbers = ",".join(str(numbers[key]) for key in deletion.sibling_keys)
            hint = CLOZE_SEPARATOR + deletion.hint if deletion.hint else ""
            replacements.append((deletion.start, deletion.text_start, CLOZE_OPEN + joined_numbers + CLOZE_SEPARATOR))
            replacements.append((deletion.text_end, deletion.end, hint + CLOZE_CLOSE))
        segments, position = [], 0
        for start, end, delimiter in sorted(replacements):
            segments += [cloze.unescape_slice(position, start), delimiter]
            position = end
        return self._render_html("".join([*segments, cloze.unescape_slice(position, len(source))])), numbers

    def _render_media(self, target: str, label: str) -> str:
        try:
            path = self._resolve_media_path(target)
        except MediaError:
            self.warning_messages.add("It refers to an image or a sound that is not in its deck's directory.")
            return escape(f"[{label or unquote(target)}]")
        name = _UNSAFE_FILE_NAME_CHARACTER_PATTERN.sub("_", path.name)
        if self.media_paths.setdefault(name, path) != path:  # Anki's media directory is flat
            name = f"{sha256(path.read_bytes()).hexdigest()[:8]}-{name}"
            self.media_paths[name] = path
        if not name.lower().endswith(_IMAGE_EXTENSIONS):
            return f"[sound:{name}]"
        return f'<img src="{name}" alt="{escape(label)}">' if label else f'<img src="{name}">'


def _format_front(question: Question) -> str:
    """Return the text, options and parts of `question` as Markdown."""
    options = (format_list_item("- ", option) for option in question.options)
    parts = (format_list_item(f"{number}. ", _format_front(part)) for number, part in enumerate(question.parts, 1))
    return join_paragraphs(question.text, "\n".join(options), "\n".join(parts))


def _escape_anki_syntax(html: str) -> str:
    """Encode the characters in `html` that Anki would read as the start of math, a sound or a cloze deletion."""
    return _ANKI_SYNTAX_PATTERN.sub(lambda match: f"&#{ord(match[0])};", html)
