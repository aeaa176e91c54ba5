"""The table of answer directives, with everything that differs between them.

To add an answer type, write its `Grader` in `quizapp.cards.grading` and add an entry to `ANSWER_TYPES`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

lazy from quizapp.cards.grading.base import Grader
lazy from quizapp.cards.grading.formula import FormulaGrader
lazy from quizapp.cards.grading.numeric import CountGrader, NumericGrader, ProbabilityGrader
lazy from quizapp.cards.grading.text import TextGrader
lazy from quizapp.cards.grading.wildcard import WildcardGrader

type GraderClass = Callable[..., Grader]


class AnswerSyntax(Enum):
    """How the text after an answer directive is interpreted, and thus which arguments its grader receives."""

    TEXT = auto()  # accepted answers separated by |; the grader is constructed like TextGrader
    VALUE = auto()  # an expression that is evaluated; constructed like NumericGrader
    FORMULA = auto()  # an expression that keeps its free variables; constructed like FormulaGrader


@dataclass(frozen=True, kw_only=True)
class AnswerType:
    syntax: AnswerSyntax
    # A function, so that a grader and the expression parser are imported only when a card needs them.
    get_grader_class: Callable[[], GraderClass]
    # Whether @within and @unit apply.
    has_tolerance: bool = False
    # The type to grade with when an error carried forward yields a value that this type rejects.
    fallback_keyword: str | None = None
    # A response that needs no work, and the hint that `quizapp check` gives if it is graded as correct.
    trivial_response: str | None = None
    trivial_response_hint: str = ""


# Each key is a directive keyword, and also the stored `Card.kind`.
ANSWER_TYPES = {
    "number": AnswerType(syntax=AnswerSyntax.VALUE, get_grader_class=lambda: NumericGrader, has_tolerance=True),
    "probability": AnswerType(
        syntax=AnswerSyntax.VALUE,
        get_grader_class=lambda: ProbabilityGrader,
        has_tolerance=True,
        fallback_keyword="number",
        trivial_response="1",
        trivial_response_hint="Add @require answer < 0.95, or ask for the complement.",
    ),
    "count": AnswerType(
        syntax=AnswerSyntax.VALUE, get_grader_class=lambda: CountGrader, has_tolerance=True, fallback_keyword="number"
    ),
    "formula": AnswerType(syntax=AnswerSyntax.FORMULA, get_grader_class=lambda: FormulaGrader),
    "text": AnswerType(syntax=AnswerSyntax.TEXT, get_grader_class=lambda: TextGrader),
    "wildcard": AnswerType(syntax=AnswerSyntax.TEXT, get_grader_class=lambda: WildcardGrader),
}

TEXT_ANSWER_KEYWORDS = tuple(keyword for keyword in ANSWER_TYPES if ANSWER_TYPES[keyword].syntax is AnswerSyntax.TEXT)
COMPUTED_ANSWER_KEYWORDS = tuple(keyword for keyword in ANSWER_TYPES if keyword not in TEXT_ANSWER_KEYWORDS)
PROBLEM_KINDS = (*COMPUTED_ANSWER_KEYWORDS, "parts")  # the values of `Card.kind` for a problem
