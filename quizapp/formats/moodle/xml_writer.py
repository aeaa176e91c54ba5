"""Writer for Moodle XML."""

import re
from base64 import b64encode
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from quizapp.formats.models import ExportData, ExportResult
from quizapp.formats.moodle.cloze import embed_gaps
from quizapp.formats.moodle.from_cards import export_questions
from quizapp.formats.moodle.model import MoodleAnswer, MoodleQuestion, MoodleText, QuestionType, TextFormat
from quizapp.formats.moodle.text import format_category_path

_TYPE_NAMES = {
    QuestionType.CHOICE: "multichoice",
    QuestionType.TRUE_FALSE: "truefalse",
    QuestionType.SHORT_ANSWER: "shortanswer",
    QuestionType.NUMERICAL: "numerical",
    QuestionType.ORDERING: "ordering",
    QuestionType.CLOZE: "cloze",
    QuestionType.ESSAY: "essay",
}
_INVALID_CHARACTER_PATTERN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A last choice with such a word may refer to those above it. The choices are exported already shuffled.
_SUMMARY_WORD_PATTERN = re.compile(r"\b(?:all|none|both|neither|above|preceding|foregoing)\b", re.IGNORECASE)


def write_moodle_xml(export_data: ExportData, path: Path) -> ExportResult:
    """Write the cards of `export_data` to `path` as a question bank."""
    sources_by_category, result = export_questions(export_data, _serialize_question, is_xml=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<quiz>\n')
        for category, sources in sources_by_category.items():
            element = Element("question", type="category")
            _add_text(element, "category", MoodleText(f"top/{format_category_path(category)}"))
            file.writelines([_serialize_element(element), *sources])
        file.write("</quiz>\n")
    return result


def _serialize_element(element: Element) -> str:
    indent(element)
    return _INVALID_CHARACTER_PATTERN.sub("\ufffd", tostring(element, "unicode")) + "\n"


def _serialize_question(question: MoodleQuestion) -> str:
    element, text = Element("question", type=_TYPE_NAMES[question.question_type]), question.text
    if question.gaps:
        feedback_files = {
            name: content
            for gap in question.gaps
            for answer in gap.answers
            for name, content in answer.feedback.files.items()
        }
        text = text._replace(source=embed_gaps(question), files={**text.files, **feedback_files})
    _add_text(element, "name", MoodleText(question.name))
    _add_text(element, "questiontext", text)
    _add_text(element, "generalfeedback", question.general_feedback)
    for tag, value in _get_settings(question).items():
        SubElement(element, tag).text = value
    for answer in question.answers:
        _add_answer(element, answer, question.question_type)
    for name, multiplier in question.units:
        unit = SubElement(SubElement(element, "units"), "unit")
        SubElement(unit, "multiplier").text = f"{multiplier:g}"
        SubElement(unit, "unit_name").text = name
    for hint in question.hints:
        _add_text(element, "hint", hint)
    if question.tags:
        tags = SubElement(element, "tags")
        for tag in question.tags:
            _add_text(tags, "tag", MoodleText(tag))
    return _serialize_element(element)


def _get_settings(question: MoodleQuestion) -> dict[str, str]:
    """Return the values of the simple child elements of `question`, by tag."""
    settings = {"idnumber": question.id_number} if question.id_number else {}
    match question.question_type:
        case QuestionType.CHOICE:
            can_shuffle = not (
                question.has_fixed_order or _SUMMARY_WORD_PATTERN.search(question.answers[-1].text.source)
            )
            settings |= {"single": str(question.is_single_choice).lower(), "shuffleanswers": str(can_shuffle).lower()}
        case QuestionType.SHORT_ANSWER:
            settings |= {"usecase": str(int(question.is_case_sensitive))}
        case QuestionType.ORDERING:
            settings |= {
                "selecttype": "ALL",
                "selectcount": str(len(question.answers)),
                "gradingtype": "ALL_OR_NOTHING",
            }
    return settings


def _add_answer(parent: Element, answer: MoodleAnswer, question_type: QuestionType) -> None:
    text = MoodleText(answer.text.source.lower()) if question_type is QuestionType.TRUE_FALSE else answer.text
    element = _add_text(parent, "answer", text)
    element.set("fraction", f"{answer.weight_percent:.7g}")
    if answer.feedback.source:
        _add_text(element, "feedback", answer.feedback)
    if answer.tolerance:
        SubElement(element, "tolerance").text = answer.tolerance


def _add_text(parent: Element, tag: str, text: MoodleText) -> Element:
    element = SubElement(parent, tag, {"format": "html"} if text.text_format is TextFormat.HTML else {})
    SubElement(element, "text").text = text.source
    for name, content in text.files.items():
        SubElement(element, "file", name=name, path="/", encoding="base64").text = b64encode(content).decode()
    return element
