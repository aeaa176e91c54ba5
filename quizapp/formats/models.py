"""The plain data that readers return and writers receive."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

lazy import chardet

from quizapp.cards.card import Card
from quizapp.cards.question import Question
from quizapp.cards.writer import CardDraft
from quizapp.errors import QuizappError
from quizapp.files import read_text_file
from quizapp.formats.reading import ColumnRole, TableReading

if TYPE_CHECKING:  # a dataclass would resolve a lazy import in its annotations, and so load NumPy
    from quizapp.scheduling.history_columns import IntColumn, ReviewLogColumns, SchedulingStateColumns

MEDIA_DIRECTORY = "media"
MAX_TEXT_FILE_BYTES = 256 * 2**20
DETECTION_SAMPLE_LENGTH = 100_000  # characters examined to detect a format or a separator

_UNSAFE_LINK_CHARACTERS_PATTERN = re.compile(r"[^\w.-]+")
_MAX_ATTEMPTS_PER_VARIANT = 10

type DraftCardKey = tuple[str, str]  # the ID of a draft, and the sibling key of one of its cards
type MediaLoaders = dict[str, Callable[[], bytes]]  # by file name
type DraftPairLoader = Callable[[], Iterable[tuple[CardDraft, CardDraft]]]
type HistoryLoader = Callable[[IntColumn], tuple[SchedulingStateColumns, ReviewLogColumns]]  # takes card IDs


class ConversionError(QuizappError):
    """A whole file cannot be read or written."""


class AmbiguousTableError(ConversionError):
    """A table cannot be read until more `ImportOptions` are given."""


@dataclass(frozen=True, kw_only=True)
class ConversionWarning:
    """A card that was skipped or simplified.

    Reports group warnings by `reason`, so details of a single card belong in `location`.
    """

    location: str  # "line 12", or an excerpt of the question
    reason: str  # a complete sentence
    is_skipped: bool = True  # False if the card was kept in a simpler form


@dataclass(frozen=True)
class ImportOptions:
    """The user's options for one file. A column is given by its heading, 1-based number or letter."""

    format: str | None = None
    encoding: str | None = None
    question: str | None = None
    answer: str | None = None
    tags: str | None = None
    column_roles: tuple[tuple[str, ColumnRole], ...] = ()  # (column, role); a later pair overrides an earlier one
    header: bool | None = None
    skipped_row_count: int = 0  # rows above the table
    separator: str | None = None  # between cells, with \t and \n already unescaped
    row_separator: str | None = None
    sheet: str | None = None


@dataclass
class InputFile:
    """A file to import."""

    path: Path
    options: ImportOptions = field(default_factory=ImportOptions)

    encoding: str | None = field(default=None, init=False)  # set once `text` has been read

    @cached_property
    def text(self) -> str:
        """The decoded content, without a byte-order mark and with its original newlines."""
        name, byte_count = self.path.name, self.path.stat().st_size
        if byte_count > MAX_TEXT_FILE_BYTES:
            raise ConversionError(f"{name} is larger than the limit of {MAX_TEXT_FILE_BYTES >> 20} MB. Split it.")
        self.encoding = self.options.encoding or _detect_encoding(self.path)
        hint = "Specify its encoding, as in --encoding windows-1252, or save it as UTF-8."
        if not self.encoding:
            raise ConversionError(
                f"{name} is a binary file in a format that quizapp cannot import. If it is text, give --encoding."
            )
        try:
            text = read_text_file(self.path, self.encoding)
        except LookupError as error:
            raise ConversionError(f"There is no encoding called {self.encoding!r}. {hint}") from error
        except UnicodeError as error:
            raise ConversionError(f"{name} is not {self.encoding} text. {hint}") from error
        if (offset := text.find("\0")) >= 0:
            line_number = text.count("\n", 0, offset) + 1
            raise ConversionError(
                f"{name} has a NUL character on line {line_number}, so it is not {self.encoding} text. {hint}"
            )
        return text


@dataclass(frozen=True, kw_only=True)
class ImportedHistory:
    """The scheduling states and review log of the cards that were studied or suspended in the source program."""

    source_card_ids: IntColumn  # the card IDs that `review_log` uses
    draft_card_keys: list[DraftCardKey]
    scheduling_states: SchedulingStateColumns
    review_log: ReviewLogColumns
    # Drafts that have no ID, by the name that stands for one in `draft_card_keys`.
    drafts_by_name: dict[str, CardDraft] = field(default_factory=dict)


@dataclass
class ImportData:
    """The result of a reader. A deck name may contain "::", and "" stands for the deck named after the file."""

    drafts_by_deck: dict[str, list[CardDraft]] = field(default_factory=dict)
    warnings: list[ConversionWarning] = field(default_factory=list)
    media_loaders: MediaLoaders = field(default_factory=dict)  # drafts link to these with `format_media_link`
    has_global_ids: bool = False  # an ID identifies the same card in any file
    exported_draft_ids: set[str] = field(default_factory=set)  # the notes that some quizapp collection exported
    is_edited_in_place: bool = False  # unlike an export, so the same path is always a version of the same cards
    history: ImportedHistory | None = None
    # Study settings by deck name: "new_per_day", "due_per_day", "scheduler" and "desired_retention".
    options_by_deck: dict[str, dict[str, int | float | str]] = field(default_factory=dict)
    format_name: str = ""  # set by the registry
    table_readings: list[TableReading] = field(default_factory=list)
    # Each yields (a card as the same row reads with fewer columns or without cell formats, its draft).
    # An earlier import that holds the former is an import of the same table.
    equivalent_draft_loaders: list[DraftPairLoader] = field(default_factory=list)

    def add_draft(self, draft: CardDraft, deck_name: str = "") -> None:
        self.drafts_by_deck.setdefault(deck_name, []).append(draft)

    def add_warning(self, location: str, reason: str, *, is_skipped: bool = True) -> None:
        self.warnings.append(ConversionWarning(location=location, reason=reason, is_skipped=is_skipped))


class ExportNote(NamedTuple):
    """One block of a deck, with the sibling cards built from it."""

    key: str  # stable across edits and exports
    deck_name: str  # the full name, with "::"
    block_text: str  # Markdown source
    cards: list[Card]
    card_ids: list[int]  # the IDs that the review log uses for `cards`
    resolve_media_path: Callable[[str], Path]  # takes a link target; raises MediaError


@dataclass(frozen=True, kw_only=True)
class ExportData:
    """The input of a writer."""

    name: str
    notes: Iterable[ExportNote]  # in the order in which new cards are introduced
    variant_count: int  # fixed questions to export per generated problem
    load_history: HistoryLoader | None = None
    timestamp_seconds: int = 0  # Unix time, later than that of any previous export


class ExportResult(NamedTuple):
    """The result of a writer."""

    card_count: int  # cards, rows or questions in the file
    warnings: list[ConversionWarning]


def _detect_encoding(path: Path) -> str | None:
    """Return the encoding of `path`, or None if it is binary."""
    # Every byte is examined, because the first non-ASCII one can be anywhere. DOS and classic Mac code pages are
    # left out, because a short Windows-1252 file with one curly apostrophe fits them as well.
    return chardet.detect(
        path.read_bytes(), max_bytes=MAX_TEXT_FILE_BYTES, encoding_era=chardet.EncodingEra.MODERN_WEB
    )["encoding"]


def format_media_link(name: str) -> str:
    """Return the Markdown that embeds the imported image or sound file `name`."""
    return f"![]({format_media_target(name)})"


def format_media_target(name: str) -> str:
    """Return the percent-encoded link target of the imported media file `name`."""
    return f"{MEDIA_DIRECTORY}/{_UNSAFE_LINK_CHARACTERS_PATTERN.sub(lambda match: quote(match[0]), name)}"


def sample_distinct_questions(card: Card, count: int) -> list[Question]:
    """Return up to `count` distinct questions of `card`, for programs that cannot generate values.

    The seeds are fixed, so every export contains the same questions.
    """
    questions_by_text: dict[tuple[str, ...], Question] = {}
    for seed in range(count * _MAX_ATTEMPTS_PER_VARIANT if card.is_randomized else 1):
        question = card.ask(seed)
        part_texts = (part.text for part in question.parts)
        questions_by_text.setdefault((question.text, *part_texts, *sorted(question.options)), question)
        if len(questions_by_text) == count:
            break
    return list(questions_by_text.values())
