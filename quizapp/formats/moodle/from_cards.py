"""Conversion of cards to Moodle questions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from quizapp.cards.card import Card
from quizapp.cards.cloze import DELETION_PLACEHOLDER
from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cards.grading.numeric import NumericGrader
from quizapp.cards.grading.text import TextGrader
from quizapp.cards.parsing.escaping import is_markdown_safe
from quizapp.cards.parsing.fields import parse_card_fields
from quizapp.cards.parsing.syntax import RegionKind, RegionMap
from quizapp.cards.problems.problem import Problem
from quizapp.cards.problems.template import FormattedValue, interpolate_placeholders
from quizapp.cards.question import InputType, Question
from quizapp.errors import QuizappError
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.models import ConversionWarning, ExportData, ExportNote, ExportResult, sample_distinct_questions
from quizapp.formats.moodle.answer_export import convert_grader, convert_text_grader
from quizapp.formats.moodle.cloze import format_gap_marker
from quizapp.formats.moodle.html_export import TextRenderer
from quizapp.formats.moodle.model import CategoryPath, MoodleQuestion, QuestionType
from quizapp.typeset import typeset_single_line
from quizapp.typeset.styled_text import HIGHLIGHT_END, HIGHLIGHT_START

_MAX_TITLE_EXCERPT_LENGTH = 50
_MAX_TYPED_DELETION_WORD_COUNT = 3
# Moodle reads 1/2 as 1, and 50% as 50.
_DECIMAL_INSTRUCTION = "Answer with a decimal number, not a fraction or an expression."
_FRACTION_VALUE_INSTRUCTION = "Moodle cannot read a fraction here, so enter its value as a decimal number."
# A whole sentence that only sets the form of the response, such as "Give a fraction, or a decimal."
_FRACTION_REQUEST_PATTERN = re.compile(
    r"(?:^|(?<=[.?!]) +)(?:Give|Answer|Enter|Write|Express|Type)(?= [^.\n]{0,80}fraction)"
    r"(?:,? (?:it|your|the|answer|result|as|with|an?|either|or|exact|reduced|simplified|fraction|decimal|number|"
    r"percentage|in|lowest|terms|to|\w+ (?:significant (?:figures|digits)|decimal places)))+\.(?!\S)",
    re.MULTILINE,
)
_DELETION_PATTERN = re.compile(f"{HIGHLIGHT_START}([^{HIGHLIGHT_END}]*){HIGHLIGHT_END}")


def export_questions(
    export_data: ExportData, serialize_question: Callable[[MoodleQuestion], str], *, is_xml: bool
) -> tuple[dict[CategoryPath, list[str]], ExportResult]:
    """Return the serialized questions of `export_data` by category, with one category per deck and topic.

    Cloze questions and attachments are used only if `is_xml`. `serialize_question` may add to a question's warnings.
    """
    sources_by_category: dict[CategoryPath, list[str]] = {}
    warnings, converter = [], _CardConverter(export_data.variant_count, is_xml=is_xml)
    cards = ((note, card) for note in export_data.notes for card in note.cards)
    for card_number, (note, card) in enumerate(cards, 1):
        location = quote_excerpt(card.question)
        try:
            questions = list(converter.convert_card(note, card, card_number))
        except QuizappError as error:
            warnings.append(ConversionWarning(location=location, reason=f"It could not be generated: {error}"))
            continue
        for question in questions:
            sources_by_category.setdefault(question.category, []).append(serialize_question(question))
        for message in sorted(converter.warning_messages):
            warnings.append(ConversionWarning(location=location, reason=message, is_skipped=False))
    return sources_by_category, ExportResult(sum(map(len, sources_by_category.values())), warnings)


class _CardConverter:
    """Converts cards. `warning_messages` describes what the most recent card lost, and its questions share that set."""

    def __init__(self, variant_count: int, *, is_xml: bool) -> None:
        self.warning_messages: set[str] = set()
        self._variant_count, self._is_xml = variant_count, is_xml
        self._renderer = TextRenderer(has_attachments=is_xml)

    def convert_card(self, note: ExportNote, card: Card, card_number: int) -> Iterator[MoodleQuestion]:
        """Yield the questions for each variant of `card`.

        The variants of a problem share a subcategory, from which Moodle can pick a random question.
        """
        self.warning_messages = set()
        self._renderer.start_card(note.resolve_media_path, self.warning_messages)
        if card.kind == "parts" and self._is_xml:
            card = _hide_earlier_answers(card, note.block_text)
        variants = sample_distinct_questions(card, self._variant_count)
        if card.is_randomized and len(variants) < self._variant_count:
            self.warning_messages.add("It has fewer distinct variants than requested.")
        category = (*note.deck_name.split("::"), typeset_single_line(card.topic))
        for variant_number, variant in enumerate(variants, 1):
            title = f"{card_number}. {typeset_single_line(variant.text)[:_MAX_TITLE_EXCERPT_LENGTH]}".strip()
            questions = self._convert_variant(variant)
            for part_number, question in enumerate(questions, 1):
                part_suffix = f", part {part_number}" if len(questions) > 1 else ""
                question.name = title + part_suffix + (f" (variant {variant_number})" if card.is_randomized else "")
                question.category = (*category, f"Problem {card_number}{part_suffix}" if card.is_randomized else "")
                question.tags, question.warning_messages = card.tags, self.warning_messages
                if len(variants) == len(questions) == len(note.cards) == 1:
                    question.id_number = card.id or ""
                yield question

    def _convert_variant(self, question: Question) -> list[MoodleQuestion]:
        if not question.parts:
            return [self._convert_deletion(question) or self._convert_question(question)]
        if self._is_xml:
            return [self._convert_parts(question)]
        self.warning_messages.add("Each part became a separate question. Moodle XML keeps them together.")
        questions = []
        for index, part in enumerate(question.parts):
            earlier_texts = [f"*Earlier part:* {earlier_part.text}" for earlier_part in question.parts[:index]]
            text = join_paragraphs(question.text, *earlier_texts, ("**Now:** " if index else "") + part.text)
            # The full solution would reveal the answers to later parts.
            solution = question.solution if part is question.parts[-1] else ""
            questions.append(self._convert_question(replace(part, text=text, solution=solution)))
        return questions

    def _convert_question(self, question: Question) -> MoodleQuestion:
        result = convert_grader(question, self._renderer.render_text)
        text, solution = question.text, question.solution
        if result.question_type is QuestionType.ESSAY:
            self.warning_messages.add("Moodle cannot grade it, so it became an essay with the answer as feedback.")
            solution = join_paragraphs(question.answer, solution)
        elif question.input_type is InputType.MULTIPLE_SELECT:
            self.warning_messages.add("Moodle gives partial credit for a subset of the correct choices.")
        elif isinstance(question.grader, NumericGrader):
            unit_instruction = question.unit and f"Give the number alone. Its unit is {question.unit}."
            text = _remove_fraction_request(text)
            instruction = f"{question.grader.precision_rule} {_get_decimal_instruction(text)}"
            text = join_paragraphs(text, unit_instruction, instruction)
        return self._set_texts(result, text, solution, question.hints)

    def _convert_deletion(self, question: Question) -> MoodleQuestion | None:
        """Return a cloze question if `question` hides one short run of plain text, which Moodle can compare."""
        deletions = list(_DELETION_PATTERN.finditer(question.text)) if question.is_answer_inline else []
        if not (self._is_xml and len(deletions) == 1):
            return None
        grader, deletion = question.grader, deletions[0]
        is_short = is_markdown_safe(question.key) and len(question.key.split()) <= _MAX_TYPED_DELETION_WORD_COUNT
        if not (grader or is_short) or RegionMap(question.text).get_kind_at(deletion.start()) is not RegionKind.TEXT:
            return None
        gap = convert_text_grader(grader if isinstance(grader, TextGrader) else TextGrader([question.key]))
        hint = "" if deletion[1] == DELETION_PLACEHOLDER else f" {deletion[1]}"
        text = question.text[: deletion.start()] + format_gap_marker(0) + hint + question.text[deletion.end() :]
        cloze = MoodleQuestion(question_type=QuestionType.CLOZE, gaps=[gap])
        return self._set_texts(cloze, text, question.solution, question.hints)

    def _convert_parts(self, question: Question) -> MoodleQuestion:
        """Return one question with a gap for each part that Moodle can grade."""
        paragraphs, gaps = [_remove_fraction_request(question.text)], list[MoodleQuestion]()
        for number, part in enumerate(question.parts, 1):
            text = part.text
            if isinstance(part.grader, NumericGrader):
                text = _remove_fraction_request(text)
                answer_line = f"{format_gap_marker(len(gaps))} {part.unit} *{part.grader.precision_rule}*"
                gaps.append(convert_grader(part, self._renderer.render_text))
            else:
                answer_line = "*This part is not graded. Compare your answer with the feedback.*"
                self.warning_messages.add("Moodle cannot grade a formula, so that part has its answer in the feedback.")
            paragraphs += [f"**Part {number}**", text, answer_line]
        if len(gaps) > 1:
            self.warning_messages.add("Moodle grades each part by itself, so no error is carried forward.")
        return self._set_texts(
            MoodleQuestion(question_type=QuestionType.CLOZE if gaps else QuestionType.ESSAY, gaps=gaps),
            join_paragraphs(*paragraphs, _get_decimal_instruction(" ".join(paragraphs)) if gaps else ""),
            join_paragraphs(question.answer if len(gaps) < len(question.parts) else "", question.solution),
            tuple(hint for part in question.parts for hint in part.hints),
        )

    def _set_texts(self, question: MoodleQuestion, text: str, solution: str, hints: tuple[str, ...]) -> MoodleQuestion:
        render_text = self._renderer.render_text
        question.text, question.general_feedback = render_text(text), render_text(solution)
        question.hints = list(map(render_text, hints))
        return question


def _remove_fraction_request(text: str) -> str:
    return _FRACTION_REQUEST_PATTERN.sub("", text).strip() or text


def _get_decimal_instruction(text: str) -> str:
    """Return a request for a decimal that does not contradict `text`, which may still ask for a fraction."""
    return _FRACTION_VALUE_INSTRUCTION if "fraction" in text.lower() else _DECIMAL_INSTRUCTION


def _hide_earlier_answers(card: Card, block_text: str) -> Card:
    """Return the problem `card` without the values in its parts that reveal an answer. Moodle shows all at once."""
    fields = parse_card_fields(block_text, 1)
    problem = Problem(fields, log_base=None)
    generator, answer_names = problem.generator, [part.answer_directive.name for part in problem.parts]

    def get_reference(placeholder: str) -> FormattedValue | None:
        dependencies = generator.find_dependencies(generator.resolve_placeholder_names([placeholder]))
        numbers = [str(number) for number, name in enumerate(answer_names, 1) if name in dependencies]
        text = f"[{'answer to' if placeholder in answer_names else 'from'} part {numbers[-1]}]" if numbers else ""
        return FormattedValue(text=text, latex=rf"\text{{{text}}}") if text else None

    directives = [
        replace(directive, text=interpolate_placeholders(directive.text, get_reference))
        if directive.keyword in ("part", "unit")
        else directive
        for directive in fields.directives
    ]
    if directives == list(fields.directives):
        return card
    return replace(card, question_factory=Problem(replace(fields, directives=directives), None).generate_question)
