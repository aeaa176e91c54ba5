"""A Moodle question, independent of the file format that holds it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

PLUGIN_FILE_PREFIX = "@@PLUGINFILE@@/"  # starts the URL of an attached file

type CategoryPath = tuple[str, ...]


class InvalidQuestionError(Exception):
    """A question produces no card. The message is the reason for the warning."""


class QuestionType(Enum):
    CHOICE = auto()
    TRUE_FALSE = auto()  # the answers are "True" and "False"
    SHORT_ANSWER = auto()
    NUMERICAL = auto()
    MATCHING = auto()
    ORDERING = auto()  # the answers are in the correct order
    CLOZE = auto()
    CALCULATED = auto()
    CALCULATED_CHOICE = auto()
    ESSAY = auto()
    DESCRIPTION = auto()


class TextFormat(StrEnum):
    """The values are GIFT's prefixes."""

    AUTO = "moodle"  # HTML with significant newlines
    HTML = "html"
    MARKDOWN = "markdown"
    PLAIN = "plain"


class ToleranceType(StrEnum):
    """The values are those of XML's <tolerancetype>."""

    RELATIVE = "1"
    NOMINAL = "2"
    GEOMETRIC = "3"


class MoodleText(NamedTuple):
    """A text field. `files` holds the attachments that `source` refers to, by path."""

    source: str = ""
    text_format: TextFormat = TextFormat.PLAIN
    files: Mapping[str, bytes] = {}


EMPTY_TEXT = MoodleText()


class MoodleAnswer(NamedTuple):
    """A choice, or a response that a question recognizes: a pattern, a number, a low..high range or a formula."""

    text: MoodleText
    weight_percent: float = 100
    feedback: MoodleText = EMPTY_TEXT
    tolerance: str = ""
    tolerance_type: ToleranceType = ToleranceType.NOMINAL
    decimal_places: int | None = None  # to which a calculated choice is rounded

    @property
    def has_full_credit(self) -> bool:
        return self.weight_percent >= 100

    @property
    def has_partial_credit(self) -> bool:
        return 0 < self.weight_percent < 100


@dataclass(frozen=True, kw_only=True)
class MoodleDataset:
    """A variable of a calculated question. Moodle asks only for `item_values`, which it drew from the range."""

    name: str
    minimum: str
    maximum: str
    decimal_places: int
    is_uniform: bool
    item_values: Mapping[str, str]  # by item number


@dataclass(slots=True, kw_only=True)
class MoodleQuestion:
    """A question, or a gap of a cloze question. The `text` of the latter has a `format_gap_marker` for each gap."""

    question_type: QuestionType
    text: MoodleText = EMPTY_TEXT
    name: str = ""
    id_number: str = ""
    category: CategoryPath = ()
    tags: Sequence[str] = ()
    answers: Sequence[MoodleAnswer] = ()
    is_single_choice: bool = True
    has_fixed_order: bool = False  # its choices are not shuffled
    is_case_sensitive: bool = False
    units: Sequence[tuple[str, float]] = ()  # (name, multiplier)
    pairs: Sequence[tuple[MoodleText, str]] = ()  # of a matching question; a distractor has an empty left side
    gaps: Sequence[MoodleQuestion] = ()
    datasets: Sequence[MoodleDataset] = ()
    general_feedback: MoodleText = EMPTY_TEXT
    outcome_feedback: Sequence[tuple[str, MoodleText]] = ()  # ("right", "partly right" or "wrong", feedback)
    grader_info: MoodleText = EMPTY_TEXT  # the marking notes of an essay
    hints: Sequence[MoodleText] = ()
    warning_messages: set[str] = field(default_factory=set)  # what its reader lost or corrected
