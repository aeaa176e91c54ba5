"""Split a deck file into its front matter, its topics and one block of text per card."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple

from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.parsing.front_matter import MAX_FRONT_MATTER_LENGTH, parse_front_matter
from quizapp.errors import QuizappError
lazy from quizapp.cards.parsing import syntax
lazy from quizapp.cards.parsing.fields import extract_field_markdown
lazy from quizapp.cards.parsing.macro_files import read_source_macros
lazy from quizapp.cards.parsing.macros import collect_deck_macros
lazy from quizapp.files import normalize_newlines, read_text_file
lazy from quizapp.typeset.latex.macros import MacroTable

MAX_DECK_FILE_BYTES = 64 * 2**20


type _MacroTable = MacroTable  # defers the import


class DeckSettings(NamedTuple):
    """Everything outside a block that affects its cards. Stored as a JSON array, so the field order is fixed."""

    tags: tuple[str, ...] = ()
    log_base: str | None = None
    macros: _MacroTable = frozendict()
    macro_overrides_by_topic: Mapping[str, _MacroTable] = frozendict()  # where the notes redefine one of `macros`

    def get_macros(self, topic: str) -> _MacroTable:
        overrides = self.macro_overrides_by_topic.get(topic)
        return {**self.macros, **overrides} if overrides else self.macros


class CardBlock(NamedTuple):
    """The source text of one card and its siblings."""

    text: str
    topic: str
    line_number: int


@dataclass(frozen=True, kw_only=True)
class Topic:
    """A heading, with the text below it that belongs to no card."""

    name: str
    notes: str
    lab_names: tuple[str, ...]


@dataclass(kw_only=True)
class DeckOutline:
    name: str
    settings: DeckSettings
    blocks: list[CardBlock]
    topics: list[Topic]
    errors: list[DeckError]
    front_matter_line_count: int
    last_topic: str  # that of the last heading, which may have no cards


def read_deck_text(path: Path | str) -> str:
    """Return the text of the deck at `path`. Raise QuizappError if it is unreadable, too large or not text."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise QuizappError(f"{path} is not a file. Give the path of a Markdown deck.")
        if path.stat().st_size > MAX_DECK_FILE_BYTES:
            raise QuizappError(f"{path} is over {MAX_DECK_FILE_BYTES >> 20} MB. Split it into several files.")
        text = read_text_file(path)
    except OSError as error:
        raise QuizappError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise DeckError(line_number, "This is not UTF-8 text", "Save the file as UTF-8.", path) from error
    if "\0" in text:
        raise DeckError(1, "This is not a text file", "Save the deck as UTF-8 text.", path)
    return text


def normalize_deck_text(text: str, *, keep_hard_breaks: bool = True) -> str:
    """Remove what differs between editors from `text`: byte-order marks, CR and trailing whitespace.

    With `keep_hard_breaks`, two trailing spaces remain where Markdown reads them as a line break.
    """
    text = normalize_newlines(text.replace("\ufeff", ""))
    if " \n" in text or ("\t" in text and "\t\n" in text):  # a single character is much faster to search for
        lines = text.split("\n")
        stripped_lines = [line.rstrip(" \t") for line in lines]
        if keep_hard_breaks and "  \n" in text:
            stripped_lines = _restore_hard_breaks(stripped_lines, lines)
        text = "\n".join(stripped_lines)
    return text.rstrip()


def parse_release_date(text: str) -> tuple[date, list[DeckError]]:
    """Return the first day on which the deck `text` belongs in a collection, and the errors in its front matter.

    That is `date.max` for a draft, and also if `draft` or `release` is invalid, so that a typo releases nothing.
    """
    errors: list[DeckError] = []
    settings, _ = parse_front_matter(normalize_deck_text(text[:MAX_FRONT_MATTER_LENGTH]), errors)
    return date.max if settings.get("draft") else settings.get("release", date.min), errors


def _restore_hard_breaks(stripped_lines: list[str], lines: list[str]) -> list[str]:
    """Append two spaces to each of `stripped_lines` that ends in them in `lines` and whose paragraph continues."""
    masked_text = syntax.mask_verbatim_spans("\n".join(stripped_lines))[0]
    structure_regex = (
        f"{syntax.LENIENT_FIELD_MARKER_REGEX}|{syntax.DIRECTIVE_MARKER_REGEX}|{syntax.SPACE_ESCAPABLE_REGEX}"
    )
    continuation_pattern = re.compile(rf"\n(?!{structure_regex})[^\n]")
    # A blank line, a marker without text, a heading, a rule, or a line that already ends in a break.
    unbreakable_line_pattern = re.compile(
        rf"(?:{syntax.LENIENT_FIELD_MARKER_REGEX}|@\w+|{syntax.HEADING_MARKER_REGEX}.*|-*|.*(?:\\|```|~~~))"
    )
    restored_lines, line_end = [], -1
    for stripped_line, line in zip(stripped_lines, lines, strict=True):
        line_end += len(stripped_line) + 1
        is_hard_break = (
            line.endswith("  ")
            and continuation_pattern.match(masked_text, line_end)
            and not unbreakable_line_pattern.fullmatch(stripped_line)
        )
        restored_lines.append(f"{stripped_line}  " if is_hard_break else stripped_line)
    return restored_lines


def split_deck_file(text: str, path: Path, root: Path) -> DeckOutline:
    """Split the `text` of the deck at `path`, with the `macros.tex` files of its source `root`."""
    source_macros, error_reasons = read_source_macros(path, root) if "\\" in text else ({}, [])
    outline = split_deck(text, path.stem, source_macros)
    outline.errors += [DeckError(1, reason, "Its macros are ignored until it is replaced.") for reason in error_reasons]
    return outline


def split_deck(text: str, default_name: str, source_macros: _MacroTable = frozendict()) -> DeckOutline:
    """Split the deck `text` without parsing its cards. `default_name` applies unless the front matter sets a name."""
    text = normalize_deck_text(text)
    errors: list[DeckError] = []
    settings, body_start = parse_front_matter(text, errors)
    # With a newline before every line, each pattern has a literal prefix, which `re` searches for quickly.
    splitter = _DeckSplitter("\n" * (1 + text.count("\n", 0, body_start)) + text[body_start:], errors)
    blocks = splitter.split_blocks()
    lab_names_by_topic = settings.get("labs", {})
    for name in sorted(lab_names_by_topic.keys() - splitter.notes_by_topic.keys()):
        reason = f"The setting labs names the topic {quote_excerpt(name)}, but no heading in this deck matches it"
        errors.append(DeckError(1, reason, "Spell it exactly as in the heading."))
    log_base = str(settings["log"]) if "log" in settings else None
    deck_settings = DeckSettings(tags=tuple(dict.fromkeys(settings.get("tags", ()))), log_base=log_base)
    notes_by_topic = splitter.notes_by_topic
    if "\\" in text:
        block_texts = [block.text for block in blocks]
        macros, overrides, notes_by_topic = collect_deck_macros(notes_by_topic, block_texts, source_macros, errors)
        deck_settings = deck_settings._replace(macros=macros, macro_overrides_by_topic=overrides)
    topics = [
        Topic(name=name, notes="\n\n".join(notes.values()), lab_names=tuple(lab_names_by_topic.get(name, ())))
        for name, notes in notes_by_topic.items()
        if name or notes or (blocks and not blocks[0].topic)
    ]
    return DeckOutline(
        name=" ".join(settings.get("name", "").split()) or default_name,
        settings=deck_settings,
        blocks=blocks,
        topics=topics,
        errors=errors,
        front_matter_line_count=body_start and text.count("\n", 0, body_start) + 1,
        last_topic=splitter.last_topic,
    )


class _DeckSplitter:
    """Splits a deck's body at card markers, headings and horizontal rules, appending syntax errors to `errors`."""

    def __init__(self, text: str, errors: list[DeckError]) -> None:
        self.notes_by_topic: dict[str, dict[int, str]] = {"": {}}  # each by its line number
        self.last_topic = ""
        self._errors = errors
        self._text = text + "\n---"  # a final boundary ends the last segment
        self._masked_text = syntax.mask_verbatim_spans(self._text)[0]

        # Compiled here because every launch imports this module for its types, and few split a deck.
        question, cloze = syntax.LENIENT_QUESTION_MARKER_REGEX, syntax.LENIENT_CLOZE_MARKER_REGEX
        # The name of the last matched group is the kind of boundary. An exact card marker matches no group.
        self._boundary_pattern = re.compile(
            rf"\n(?:{syntax.CARD_MARKER_REGEX}|(?![A@\n])(?:(?P<rule>{syntax.HORIZONTAL_RULE_REGEX})"
            rf"|(?P<heading>{syntax.HEADING_MARKER_REGEX}[^\n]*)|(?P<question>{question})|(?P<cloze>{cloze})"
            rf"|(?P<term>{syntax.TERM_MARKER_REGEX})))"
        )
        self._answer_or_card_end_pattern = re.compile(
            rf"\n(?:(?P<answer>{syntax.ANSWER_MARKER_REGEX})|{question}|{cloze}|{syntax.HORIZONTAL_RULE_REGEX})"
        )
        self._last_answer_lookup = -1, 0  # a card's offset and that of its A:, so that each card is scanned once
        self._orphan_marker_regex = (
            rf"\n(?:{question}|{syntax.ANSWER_MARKER_REGEX}|@(?:id|let|tags) |(?<=\n\n){cloze}"
            r"|(?:[-*+>]|\d{1,4}[.)]) +Q:(?=.*\n[-*+> ]+A:))"  # a card in a list item or block quote
        )

    def split_blocks(self) -> list[CardBlock]:
        """Return the card blocks, and collect all other text in `notes_by_topic`."""
        text, blocks = self._text, []
        start, line_number, topic, is_in_card = 0, 0, "", False
        for boundary in self._boundary_pattern.finditer(self._masked_text):
            kind = boundary.lastgroup
            starts_card = kind is None or kind in ("question", "cloze", "term")
            if kind and starts_card and not self._is_card_start(boundary, start if is_in_card else None):
                continue
            if kind == "heading" and is_in_card and self._is_heading_in_question(boundary, start):
                continue
            end = boundary.start() + 1
            segment = text[start:end]
            if is_in_card:
                blocks.append(CardBlock(segment.strip(), topic, line_number))
            elif segment.strip():
                self._add_notes(segment, topic, line_number)
            line_number += segment.count("\n")
            start, is_in_card = end, starts_card
            if not starts_card:
                start = boundary.end()
                line_number += text.count("\n", end, start)
                if kind == "heading":
                    topic = self.last_topic = _parse_topic_name(text[end:start])
                    self.notes_by_topic.setdefault(topic, {})
        return blocks

    def _is_heading_in_question(self, heading: re.Match[str], card_start: int) -> bool:
        """Return whether `heading` is between the marker at `card_start` and that card's `A:`."""
        if card_start != self._last_answer_lookup[0]:
            marker = self._answer_or_card_end_pattern.search(self._masked_text, card_start)
            self._last_answer_lookup = card_start, marker.start() if marker and marker["answer"] else 0
        return heading.start() < self._last_answer_lookup[1]

    def _is_card_start(self, marker: re.Match[str], current_card_start: int | None) -> bool:
        """Return whether a lenient `marker` starts a card, as opposed to text such as "q: the failure rate"."""
        masked_text, start = self._masked_text, marker.start()
        next_boundary = self._boundary_pattern.search(masked_text, marker.end())
        end = next_boundary.start() if next_boundary else len(masked_text)
        field_regex = (
            f"{syntax.LENIENT_ANSWER_MARKER_REGEX}|{syntax.DIRECTIVE_MARKER_REGEX}|{syntax.CHOICE_MARKER_REGEX}"
        )
        if marker.lastgroup == "cloze":
            is_separate = current_card_start is None or (
                marker[0][1] != " " and (masked_text[start - 1] == "\n" or "C" in marker[0])
            )
            has_card_syntax = is_separate and re.search(r"\[|\{\{c\d", self._text[start:end]) is not None
        elif marker.lastgroup == "term":
            follows_term = current_card_start is None or masked_text.startswith("T:", current_card_start)
            has_definition = f"\n{syntax.DEFINITION_MARKER_REGEX}" in masked_text[start:end]
            has_card_syntax = has_definition and (follows_term or masked_text[start - 1] == "\n")
        else:
            has_card_syntax = re.search(rf"\n(?! )(?:{field_regex})", masked_text[start:end]) is not None
        if current_card_start is None or not has_card_syntax:
            return has_card_syntax
        # The current card must be complete: a cloze card, or a question followed by another field.
        complete_card_pattern = re.compile(
            rf"{syntax.LENIENT_CLOZE_MARKER_REGEX}|{syntax.TERM_MARKER_REGEX}|(?s:.*?)\n(?:{field_regex})"
        )
        return complete_card_pattern.match(masked_text, current_card_start, start) is not None

    def _add_notes(self, segment: str, topic: str, line_number: int) -> None:
        if notes := extract_field_markdown(segment):
            leading_line_count = len(segment) - len(segment.lstrip("\n"))
            self.notes_by_topic[topic][line_number + leading_line_count] = notes
        masked_segment, unclosed_spans = syntax.mask_verbatim_spans(segment)
        if unclosed_spans:
            self._errors.append(syntax.build_unclosed_span_error(unclosed_spans[0], segment, line_number))
        offset = 0
        for marker in re.finditer(self._orphan_marker_regex, masked_segment):
            line_number += segment.count("\n", offset, marker.end())
            offset = marker.end()
            reason = f"{quote_excerpt(segment[marker.start() : offset + 50])} belongs to no card"
            hint = (
                "Start a card with Q: or C: at the left margin, with no --- or heading inside "
                "it, or put a backslash before this line to keep it as a note."
            )
            self._errors.append(DeckError(line_number, reason, hint))


def _parse_topic_name(heading: str) -> str:
    words = syntax.strip_comments(heading).split()[1:]
    if len(words) > 1 and not words[-1].strip("#"):  # Markdown's optional closing sequence
        words.pop()
    return " ".join(words)
