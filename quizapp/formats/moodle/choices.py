"""Conversion of the answers of a Moodle choice question to the choices of a card."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from quizapp.cards.writer import CardDraft, ChoiceDraft
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.moodle.model import InvalidQuestionError, MoodleQuestion
from quizapp.formats.moodle.text import TextConverter

# A choice such as "Both A and C" or "a, b y d". The conjunctions are those of the languages most used with Moodle.
_LETTER_REFERENCE_PATTERN = re.compile(
    r"(?<![\w'’])([A-H])\\?\)?(?:,? (?:and|or|nor|und|oder|et|ou|y|e|o|i|en|&) |, )\(?([A-H])(?![\w'’])", re.IGNORECASE
)
_MAX_REFERRING_CHOICE_LENGTH = 60


def set_choices(draft: CardDraft, question: MoodleQuestion, converter: TextConverter) -> None:
    """Set the choices of `draft` from the answers of `question`. Raise InvalidQuestionError if none is correct."""
    answers = [answer for answer in question.answers if answer.text.source.strip()]  # Moodle discards empty ones
    has_full_credit_answer = any(answer.has_full_credit for answer in answers)
    # If every choice is right, keeping one of them would leave nothing to choose from.
    is_single_choice = question.is_single_choice and not all(answer.has_full_credit for answer in answers)
    if not has_full_credit_answer or (not is_single_choice and sum(answer.has_full_credit for answer in answers) > 1):
        converter.add_warning("Its weights were dropped, so a response must select every correct choice.")
    choices: dict[tuple[str, bool], ChoiceDraft] = {}  # a repeated choice is kept once
    notes, has_correct_choice = [], False
    for answer in answers:
        text, feedback = converter.to_markdown(answer.text, is_front=True), converter.to_markdown(answer.feedback)
        is_correct = answer.has_full_credit if has_full_credit_answer else answer.has_partial_credit
        if (not text and not is_correct) or (text, is_correct) in choices:  # an editor's empty field is <p><br></p>
            continue
        if answer.has_full_credit and has_correct_choice and is_single_choice:
            converter.add_warning("Several choices each earned full credit. All but the first moved to the solution.")
            notes += [f"*Also right:* {text}", feedback]
            continue
        if answer.has_partial_credit and not is_correct:
            converter.add_warning("An answer that earned partial credit is graded as wrong.")
            notes.append(f"*Partly right:* {text}")
        has_correct_choice |= is_correct
        choices[text, is_correct] = ChoiceDraft(text, is_correct, feedback)
    if not has_correct_choice:
        raise InvalidQuestionError("None of its choices is marked as correct.")
    draft.has_fixed_order = question.has_fixed_order
    draft.choices, draft.answer = label_referenced_choices([*choices.values()]), join_paragraphs(draft.answer, *notes)


def label_referenced_choices(choices: Sequence[ChoiceDraft]) -> Sequence[ChoiceDraft]:
    """Prefix `choices` with their letters if one refers to earlier ones by letter, since a card numbers its options."""
    if len(choices) > len(ascii_uppercase):
        return choices
    for letter, choice in zip(ascii_uppercase, choices, strict=False):
        match = len(choice.text) <= _MAX_REFERRING_CHOICE_LENGTH and _LETTER_REFERENCE_PATTERN.search(choice.text)
        if match and match[1].upper() < match[2].upper() < letter:
            return [
                choice._replace(text=f"({letter}) {choice.text}")
                for letter, choice in zip(ascii_uppercase, choices, strict=False)
            ]
    return choices
