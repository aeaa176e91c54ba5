"""Split a note into cards, by the plugin's rules."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile

from quizapp.cards.diagnostics import DeckError
from quizapp.formats.obsidian.cloze import has_deletion
from quizapp.formats.obsidian.detection import SCHEDULE_MARKER
from quizapp.formats.obsidian.settings import PluginSettings
from quizapp.formats.obsidian.verbatim import VerbatimSpans
lazy from quizapp.cards.parsing.yaml_settings import load_yaml_settings

FRONT_MATTER_PATTERN = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
HEADING_PATTERN = re.compile(r"(#{1,6})[ \t]+(.*)")
BLOCK_ID_PATTERN = re.compile(r"(?<!\S)\^([A-Za-z0-9-]++)[ \t]*+$", re.MULTILINE)

_TAG_PATTERN = re.compile(
    r"""(?<!\S)#(?!\d+(?!\S))([^\s\u2000-\u206f'!"#$%&()*+,.:;<=>?@^`{|}~\[\]\\\U000f0000-\U0010ffff]++)[ \t]*+"""
)
_SCHEDULE_PATTERN = re.compile(rf"{SCHEDULE_MARKER}([^<>\n]*+)>")
_SCHEDULE_CALLOUT = "> [!sr|card-metadata]"
_SCHEDULE_CALLOUT_PATTERN = re.compile(
    rf"^{re.escape(_SCHEDULE_CALLOUT)}.*|^>[ \t]*(?={SCHEDULE_MARKER})", re.MULTILINE
)
_TAGS_PROPERTY_PATTERN = re.compile(r"^tags?[ \t]*:.*(?:\n(?:[ \t-].*)?$)*", re.MULTILINE | re.IGNORECASE)
_MAX_TAGS_PROPERTY_LENGTH = 5000


class CardKind(Enum):
    BASIC = auto()
    REVERSED = auto()
    CLOZE = auto()


@dataclass(kw_only=True)
class NoteCard:
    """A card as the note has it, with code and math masked. A cloze card has only a `front`."""

    kind: CardKind
    line_number: int
    front: str
    back: str = ""
    schedule: str = ""  # the content of its SR comment
    deck_tags: list[str]  # the first is its deck
    headings: list[str]


@dataclass
class ParsedNote:
    spans: VerbatimSpans = field(default_factory=VerbatimSpans)
    cards: list[NoteCard] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # all of them, without "#"
    property_tags: list[str] = field(default_factory=list)  # those in the front matter
    orphan_schedule_line_numbers: list[int] = field(default_factory=list)


def parse_note(text: str, settings: PluginSettings) -> ParsedNote:
    """Parse `text`, which has LF newlines. Raise ValueError if it exceeds a limit."""
    return _NoteParser(text, settings).parse()


class _NoteParser:
    def __init__(self, text: str, settings: PluginSettings) -> None:
        self._settings, self._note = settings, ParsedNote()
        line_number = 1
        if front_matter := FRONT_MATTER_PATTERN.match(text):
            self._note.property_tags = _parse_property_tags(front_matter[1])
            text, line_number = text[front_matter.end() :], 1 + front_matter[0].count("\n")
        self._lines: list[tuple[int, str]] = []  # with their line numbers; a masked block is a single line
        is_in_comment = False
        for line in self._note.spans.mask_text(text).split("\n"):
            is_in_comment |= line.startswith("<!--") and not line.startswith(SCHEDULE_MARKER)
            if not is_in_comment:
                self._lines.append((line_number, line.rstrip()))
            is_in_comment &= "-->" not in line
            line_number += 1 + self._note.spans.restore_text(line).count("\n")
        self._note.tags = self._note.property_tags + [
            tag for _, line in self._lines if "#" in line for tag in _TAG_PATTERN.findall(line)
        ]
        self._deck_tags = list(filter(settings.is_deck_tag, self._note.property_tags))
        self._first_deck_tags = list(filter(settings.is_deck_tag, self._note.tags))[:1]
        self._headings: list[tuple[int, str]] = []  # with their levels
        self._index = 0

    def parse(self) -> ParsedNote:
        while self._index < len(self._lines):
            self._parse_paragraph()
        return self._note

    def _parse_paragraph(self) -> None:
        """Consume the lines up to the end of the next card, or of a paragraph that has none."""
        settings, start = self._settings, self._index
        kind: CardKind | None = None
        separator_index = None
        while self._index < len(self._lines):
            line = self._lines[self._index][1]
            self._index += 1
            if line.strip() == settings.end_marker or (not line and kind is None):
                break
            if kind is None and self._find_inline_separator(line):
                self._skip_lines(start, self._index - 1)
                self._add_inline_card()
                return
            is_separator = line.strip() in (settings.multiline_separator, settings.multiline_reversed_separator)
            if is_separator and line and separator_index is None and self._index - 1 > start:
                kind = CardKind.BASIC if line.strip() == settings.multiline_separator else CardKind.REVERSED
                separator_index = self._index - 1
            elif kind is None and has_deletion(line, self._note.spans, settings):
                kind = CardKind.CLOZE
            if kind and SCHEDULE_MARKER in line and self._has_card_ahead():
                break
        end = self._index - (self._lines[self._index - 1][1].strip() == settings.end_marker)
        if kind is None:
            self._skip_lines(start, end)
        elif separator_index is None:
            self._add_card(kind, start, self._join_lines(start, end))
        else:
            self._add_card(
                kind, start, self._join_lines(start, separator_index), self._join_lines(separator_index + 1, end)
            )
        self._track_headings(start, end)

    def _has_card_ahead(self) -> bool:
        """Return whether the rest of the paragraph is another card. Otherwise it continues the current one."""
        separators = (self._settings.multiline_separator, self._settings.multiline_reversed_separator)
        lines = (self._lines[index][1] for index in range(self._index, len(self._lines)))
        return any(
            SCHEDULE_MARKER in line or (line and line.strip() in separators) or self._find_inline_separator(line)
            for line in takewhile(lambda line: line.strip() != self._settings.end_marker, lines)
        )

    def _find_inline_separator(self, line: str) -> str:
        separators = (self._settings.inline_separator, self._settings.inline_reversed_separator)
        return max((separator for separator in separators if separator in line), key=len, default="")

    def _add_inline_card(self) -> None:
        """Add the card on the line that was just consumed, and consume its schedule."""
        index = self._index - 1
        separator = self._find_inline_separator(self._lines[index][1])
        for prefix in (_SCHEDULE_CALLOUT, SCHEDULE_MARKER):
            if self._index < len(self._lines) and self._lines[self._index][1].lstrip("> ").startswith(
                prefix.lstrip("> ")
            ):
                self._index += 1
        front, _, back = self._join_lines(index, self._index).partition(separator)
        kind = CardKind.BASIC if separator == self._settings.inline_separator else CardKind.REVERSED
        # A list or task marker, a quote or a heading belongs to the note's layout, not to the question.
        front = re.sub(r"^[\s>]*+(?:(?:[-+*](?: \[[ xX]\])?|\d+[.)]|#{1,6})[ \t]+)?", "", front)
        self._add_card(kind, index, front, back)
        self._track_headings(index, index + 1, separator)

    def _add_card(self, kind: CardKind, index: int, front: str, back: str = "") -> None:
        schedules = _SCHEDULE_PATTERN.findall(front + back)
        own_tags = []

        def remove_deck_tag(tag: re.Match[str]) -> str:
            if not self._settings.is_deck_tag(tag[1]):
                return tag[0]
            own_tags.append(tag[1])
            return ""

        front, back = (_SCHEDULE_PATTERN.sub("", _SCHEDULE_CALLOUT_PATTERN.sub("", side)) for side in (front, back))
        has_leading_tag = _TAG_PATTERN.match(front.lstrip()) is not None
        front, back = (BLOCK_ID_PATTERN.sub("", _TAG_PATTERN.sub(remove_deck_tag, side)) for side in (front, back))
        if front.count("**") % 2 and back.count("**") % 2:  # bold text that spans the separator
            front, back = "".join(front.rsplit("**", 1)), back.replace("**", "", 1)
        own_heading = HEADING_PATTERN.match(self._lines[index][1])
        max_level = len(own_heading[1]) - 1 if own_heading else 6
        note_tags = self._deck_tags or self._first_deck_tags
        card = NoteCard(
            kind=kind,
            line_number=self._lines[index][0],
            front=front,
            back=back,
            schedule=schedules[0].removesuffix("--") if schedules else "",
            deck_tags=own_tags if has_leading_tag and own_tags else note_tags + own_tags,
            headings=[heading for level, heading in self._headings if level <= max_level],
        )
        self._note.cards.append(card)

    def _skip_lines(self, start: int, end: int) -> None:
        """Record the deck tags, headings and orphan schedules in lines that belong to no card."""
        for line_number, line in self._lines[start:end]:
            if "#" in line and (tags := list(filter(self._settings.is_deck_tag, _TAG_PATTERN.findall(line)))):
                self._deck_tags = tags
            if SCHEDULE_MARKER in line:
                self._note.orphan_schedule_line_numbers.append(line_number)
        self._track_headings(start, end)

    def _track_headings(self, start: int, end: int, separator: str = "\n") -> None:
        """Update the stack of headings. A heading that is a card ends at its `separator`."""
        for _, line in self._lines[start:end]:
            if heading := HEADING_PATTERN.match(line.partition(separator)[0]):
                level = len(heading[1])
                self._headings = [entry for entry in self._headings if entry[0] < level]
                self._headings.append((level, _TAG_PATTERN.sub("", heading[2]).strip()))

    def _join_lines(self, start: int, end: int) -> str:
        return "\n".join(line for _, line in self._lines[start:end])


def _parse_property_tags(front_matter: str) -> list[str]:
    """Return the tags in `front_matter`. Other properties are not parsed, so an error in one does not matter."""
    if not (match := _TAGS_PROPERTY_PATTERN.search(front_matter)):
        return []
    source = match[0][:_MAX_TAGS_PROPERTY_LENGTH].partition(":")[2].replace("#", "")  # it would start a comment
    try:
        tags = load_yaml_settings(f"tags: {source}", ["tags"]).get("tags")
    except DeckError:
        return []
    return [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list) else []
