"""Conversion of Moodle questions to card drafts."""

import re
from collections.abc import Sequence
from dataclasses import replace

from quizapp.cards.card_types import MAX_OPTION_COUNT
from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.cards.parsing.fields import MAX_CARD_LENGTH
from quizapp.cards.writer import CardDraft, ChoiceDraft
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.models import ImportData
from quizapp.formats.moodle.calculated import CalculatedConverter
from quizapp.formats.moodle.choices import set_choices
from quizapp.formats.moodle.cloze import GAP_MARKER_PATTERN
from quizapp.formats.moodle.gaps import combine_gap_drafts
from quizapp.formats.moodle.model import InvalidQuestionError, MoodleQuestion, MoodleText, QuestionType, TextFormat
from quizapp.formats.moodle.text import TextConverter
from quizapp.formats.moodle.typed_answers import set_numeric_answer, set_short_answer

_MAX_CARDS_PER_QUESTION = 500
_BLANK_PATTERN = re.compile(r"(?:\\?_){3}|\.{4}|…{2}")
# Moodle fills in "Your answer is correct." and the like, in the author's language. A card says that already.
_DEFAULT_FEEDBACK_PATTERN = re.compile(
    r"(?:(?:your|die|ihre|votre|sua|su|a|la|o|je) )*(?:answer|antwort|réponse|resposta|respuesta|risposta|antwoord) "
    r"(?:(?:is|ist|est|está|es|è|partially|teilweise|partiellement|parcialmente|parzialmente|gedeeltelijk) )*"
    r"(?:(?:in)?correc?t+[ae]?|richtig|falsch|errata|(?:on)?juist)[.!]?",
    re.IGNORECASE,
)


class QuestionImporter:
    """Collects the cards, media and warnings of a file's questions in `import_data`. Categories become topics."""

    def __init__(self) -> None:
        self.import_data = ImportData()
        self._used_ids: set[str] = set()

    def add_question(self, question: MoodleQuestion, location: str) -> None:
        """Add the cards of `question`, and its warnings at `location`. Raise InvalidQuestionError if it has none."""
        converter = _create_converter(question)
        drafts = _build_drafts(question, converter)
        question_id = "" if question.id_number in self._used_ids else question.id_number
        self._used_ids.add(question_id)
        for number, draft in enumerate(drafts, 1):
            if isinstance(draft, InvalidQuestionError):
                self.import_data.add_warning(f"{location}, gap {number}", str(draft))
                continue
            draft.answer = join_paragraphs(draft.answer, *converter.collapsed_texts)
            draft.topic, draft.tags = " › ".join(question.category), question.tags
            if question_id:
                draft.id = question_id if len(drafts) == 1 else f"{question_id}-{number}"
            self.import_data.add_draft(draft)
        self.import_data.media_loaders |= converter.media_loaders
        for message in sorted(converter.warning_messages):
            self.import_data.add_warning(location, message, is_skipped=False)


def _create_converter(question: MoodleQuestion) -> TextConverter:
    if question.question_type in (QuestionType.CALCULATED, QuestionType.CALCULATED_CHOICE):
        return CalculatedConverter(question)
    is_problem = any(part.question_type is QuestionType.NUMERICAL for part in (question, *question.gaps))
    return TextConverter(question.warning_messages, is_problem=is_problem)


def _build_drafts(question: MoodleQuestion, converter: TextConverter) -> Sequence[CardDraft | InvalidQuestionError]:
    """Return the drafts of `question`, with an error in place of each gap that produces no card."""
    if question.question_type is QuestionType.DESCRIPTION:
        raise InvalidQuestionError("It is a description, with no answers.")
    if not (stem := converter.to_markdown(question.text, is_front=True) or escape_markdown(question.name)):
        raise InvalidQuestionError("It has answers but no question.")
    if len(stem) > MAX_CARD_LENGTH or len(question.gaps) + len(question.pairs) > _MAX_CARDS_PER_QUESTION:
        raise InvalidQuestionError(
            f"It has more than {MAX_CARD_LENGTH:,} characters, or more than {_MAX_CARDS_PER_QUESTION} gaps or pairs."
        )
    hints = [converter.to_markdown(hint) for hint in question.hints]
    draft = CardDraft(stem, _build_solution(question, converter), hints=list(filter(None, hints)))
    if question.question_type is QuestionType.MATCHING:
        return _build_matching_drafts(draft, question, converter)
    if question.question_type is QuestionType.CLOZE:
        return _build_cloze_drafts(draft, question, converter)
    _set_answer(draft, question, converter)
    if isinstance(converter, CalculatedConverter):
        draft.raw_directives = converter.format_directives()
    return [draft]


def _set_answer(draft: CardDraft, question: MoodleQuestion, converter: TextConverter) -> None:
    """Complete `draft` from `question`, which is of a type that produces one card."""
    match question.question_type:
        case QuestionType.CHOICE | QuestionType.TRUE_FALSE | QuestionType.CALCULATED_CHOICE:
            set_choices(draft, question, converter)
        case QuestionType.SHORT_ANSWER:
            is_gap = not draft.question or bool(_BLANK_PATTERN.search(draft.question))  # a cloze gap has no text yet
            set_short_answer(draft, question, converter, is_gap=is_gap)
        case QuestionType.NUMERICAL:
            set_numeric_answer(draft, question, converter)
        case QuestionType.CALCULATED:
            assert isinstance(converter, CalculatedConverter)
            converter.set_numeric_answer(draft)
        case QuestionType.ORDERING:
            steps = (converter.to_markdown(answer.text, is_front=True) for answer in question.answers)
            draft.ordering_steps = list(filter(None, steps))
            if len(draft.ordering_steps) < 2:
                raise InvalidQuestionError("It has fewer than two items to put in order.")
        case QuestionType.ESSAY:
            if not draft.answer:
                raise InvalidQuestionError("It is an essay question, with no answer to put on a card.")
            converter.add_warning("An essay question became a card with its general feedback as the answer.")


def _build_solution(question: MoodleQuestion, converter: TextConverter) -> str:
    outcomes_by_feedback: dict[str, list[str]] = {}
    for outcome, text in question.outcome_feedback:
        if (feedback := converter.to_markdown(text)) and not _DEFAULT_FEEDBACK_PATTERN.fullmatch(feedback):
            outcomes_by_feedback.setdefault(feedback, []).append(outcome)
    paragraphs = (
        f"*If you were {' or '.join(outcomes)}:* {feedback}" for feedback, outcomes in outcomes_by_feedback.items()
    )
    return join_paragraphs(*map(converter.to_markdown, (question.general_feedback, question.grader_info)), *paragraphs)


def _build_matching_drafts(base: CardDraft, question: MoodleQuestion, converter: TextConverter) -> list[CardDraft]:
    """Return one draft per pair, with all the right-hand sides as its choices."""
    pairs = [
        (converter.to_markdown(left, is_front=True), converter.to_markdown(MoodleText(right, TextFormat.AUTO)))
        for left, right in question.pairs
        if left.source or right
    ]
    if not all(right for _, right in pairs) or not any(left for left, _ in pairs):
        raise InvalidQuestionError("Each pair of a matching question must have the form left -> right.")
    converter.add_warning("A matching question became one card for each pair.")
    options = dict.fromkeys(right for _, right in pairs)
    matches_by_left: dict[str, dict[str, None]] = {}  # a left side that is repeated has several matches
    for left, right in pairs:
        matches_by_left.setdefault(left, {})[right] = None
    matches_by_left.pop("", None)  # the distractors
    drafts = []
    for left, matches in matches_by_left.items():
        draft = replace(base, question=f"{base.question}\n\n{left}")
        if 2 <= len(options) <= MAX_OPTION_COUNT:
            draft.choices = [ChoiceDraft(option, is_correct=option in matches) for option in options]
        else:
            draft.answer = join_paragraphs(*matches, base.answer)
        drafts.append(draft)
    return drafts


def _build_cloze_drafts(
    base: CardDraft, question: MoodleQuestion, converter: TextConverter
) -> Sequence[CardDraft | InvalidQuestionError]:
    """Return the drafts of the cloze `question`, with an error in place of each gap that produces no card."""
    if not question.gaps:
        raise InvalidQuestionError("It is a cloze question without gaps.")
    visible_indexes = set(map(int, GAP_MARKER_PATTERN.findall(base.question)))
    drafts: list[CardDraft | InvalidQuestionError] = []
    for index, gap in enumerate(question.gaps):
        try:
            if index not in visible_indexes:
                raise InvalidQuestionError("A gap is in hidden text, or in content that was omitted.")
            _set_answer(draft := CardDraft(""), gap, converter)
            drafts.append(draft)
        except InvalidQuestionError as error:
            drafts.append(error)
    return combine_gap_drafts(base, drafts, converter)
