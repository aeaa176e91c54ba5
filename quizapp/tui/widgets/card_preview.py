"""Builds the text blocks of the card editor's preview."""

from collections.abc import Iterator

from textual.content import Content

from quizapp.cards.question import InputType, Question
from quizapp.study.card_editing import CardPreview
from quizapp.study.formatting import format_count
from quizapp.tui.widgets.answer_input import format_option_number
from quizapp.tui.widgets.markdown import MUTED_STYLE, BlockGroup, LabeledBlock, TextBlock, render_plain_text
from quizapp.tui.widgets.question import render_label


def render_preview_blocks(preview: CardPreview) -> Iterator[TextBlock]:
    """Yield one block for each previewed card, with its front and its back."""
    for question in preview.questions:
        yield BlockGroup(_render_question(question, "Front"))
    if hidden_count := len(preview.cards) - len(preview.questions):
        yield render_plain_text(f"and {format_count(hidden_count, 'more card')}", MUTED_STYLE)


def _render_question(question: Question, front_label: str) -> Iterator[TextBlock]:
    yield _render_row(front_label, question.text)
    for index, option in enumerate(question.options):
        yield _render_row(f"{format_option_number(question, index):>5}", option)
    if question.input_type is InputType.TYPED and not question.parts:
        yield _render_row("", "*(type the answer)*")
    yield from (_render_row("Hint", hint) for hint in question.hints)
    for number, part in enumerate(question.parts, 1):
        yield from _render_question(part, f"Part {number}")
    if not question.parts:
        yield _render_row("Back", question.answer)
    yield _render_row("", question.solution)


def _render_row(label: str, markdown: str) -> TextBlock:
    return LabeledBlock(render_label(label.ljust(6)), markdown) if markdown else Content()
