"""Reader for Moodle XML."""

import binascii
import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, ParseError, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.formats.models import DETECTION_SAMPLE_LENGTH, ConversionError, ImportData, InputFile
from quizapp.formats.moodle.cloze import extract_gaps, format_gap_marker
from quizapp.formats.moodle.model import (
    EMPTY_TEXT,
    PLUGIN_FILE_PREFIX,
    CategoryPath,
    InvalidQuestionError,
    MoodleAnswer,
    MoodleDataset,
    MoodleQuestion,
    MoodleText,
    QuestionType,
    TextFormat,
    ToleranceType,
)
from quizapp.formats.moodle.text import parse_category_path
from quizapp.formats.moodle.to_cards import QuestionImporter

MAX_TAG_COUNT = 5_000_000  # about 50,000 questions as Moodle exports them

_MAX_WORD_COUNT = 200
_QUESTION_TYPES = {
    "multichoice": QuestionType.CHOICE,
    "multichoiceset": QuestionType.CHOICE,  # this and the next are plugins that always allow several choices
    "oumultiresponse": QuestionType.CHOICE,
    "truefalse": QuestionType.TRUE_FALSE,
    "shortanswer": QuestionType.SHORT_ANSWER,
    "numerical": QuestionType.NUMERICAL,
    "matching": QuestionType.MATCHING,
    "match": QuestionType.MATCHING,
    "ddmatch": QuestionType.MATCHING,
    "mtf": QuestionType.MATCHING,  # this and the next are plugins that rate each statement, such as true or false
    "kprime": QuestionType.MATCHING,
    "ordering": QuestionType.ORDERING,
    "cloze": QuestionType.CLOZE,
    "multianswer": QuestionType.CLOZE,
    "gapselect": QuestionType.CLOZE,
    "ddwtos": QuestionType.CLOZE,
    "calculated": QuestionType.CALCULATED,
    "calculatedsimple": QuestionType.CALCULATED,
    "calculatedmulti": QuestionType.CALCULATED_CHOICE,
    "essay": QuestionType.ESSAY,
    "description": QuestionType.DESCRIPTION,
}
_WORD_TAGS_BY_TYPE_NAME = {"gapselect": "selectoption", "ddwtos": "dragbox"}
_TEXT_FORMATS = {
    "moodle_auto_format": TextFormat.AUTO,
    "html": TextFormat.HTML,
    "markdown": TextFormat.MARKDOWN,
    "plain_text": TextFormat.PLAIN,
}
_OUTCOMES_BY_TAG = {
    "correctfeedback": "right",
    "partiallycorrectfeedback": "partly right",
    "incorrectfeedback": "wrong",
}
_ROOT_PATTERN = re.compile(r"\s*+(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^<>]*>)\s*+)*+<quiz[\s>]", re.DOTALL)
_INDENTED_DECLARATION_PATTERN = re.compile(r"\A(\s++)(<\?xml[^>]*>)")  # it must come first to be well-formed
_WORD_GAP_PATTERN = re.compile(r"\[\[(\d{1,6})\]\]")


def is_moodle_xml(text: str) -> bool:
    """Return whether `text` starts like an XML document whose root is <quiz>."""
    return bool(_ROOT_PATTERN.match(text[:DETECTION_SAMPLE_LENGTH]))


def read_moodle_xml(file: InputFile) -> ImportData:
    """Read the valid questions of `file`, and report the others. Raise ConversionError if it is not Moodle XML."""
    importer, number = QuestionImporter(), 0
    category: CategoryPath = ()
    for element in _parse_document(file).iter("question"):
        if element.get("type") == "category":
            category = parse_category_path(_get_string(element, "category"))
            continue
        number += 1
        label = _get_string(element, "name") or _get_string(element, "questiontext")
        location = f"question {number}: {quote_excerpt(label)}"
        try:
            importer.add_question(_parse_question(element, category), location)
        except InvalidQuestionError as error:
            importer.import_data.add_warning(location, str(error))
    return importer.import_data


def _parse_document(file: InputFile) -> Element:
    name, text = file.path.name, file.text
    if text.count("<") > MAX_TAG_COUNT:
        raise ConversionError(f"{name} has more than the limit of {MAX_TAG_COUNT:,} tags. Export it by category.")
    try:
        root: Element = fromstring(_INDENTED_DECLARATION_PATTERN.sub(r"\2\1", text))
    except DefusedXmlException as error:
        raise ConversionError(f"{name} declares XML entities, which are not read. Moodle never writes them.") from error
    except ParseError as error:
        raise ConversionError(f"{name} is not well-formed XML: {error}.") from error
    if root.tag != "quiz":
        raise ConversionError(f"{name} is XML with the root element {quote_excerpt(root.tag)}, not Moodle XML.")
    return root


def _parse_question(element: Element, category: CategoryPath) -> MoodleQuestion:
    type_name = element.get("type", "")
    if not (question_type := _QUESTION_TYPES.get(type_name)):
        raise InvalidQuestionError(f"Its question type, {quote_excerpt(type_name)}, has no equivalent card.")
    text = _append_legacy_image(_parse_text(element.find("questiontext"), TextFormat.HTML), element)
    text_format = text.text_format
    default_shuffling = "false" if question_type in (QuestionType.CHOICE, QuestionType.CALCULATED_CHOICE) else ""
    question = MoodleQuestion(
        question_type=question_type,
        text=text,
        name=_get_string(element, "name"),
        id_number=_get_string(element, "idnumber"),
        category=category,
        tags=[_get_string(tag, ".") for tag in (*element.iterfind("tags/tag"), *element.iterfind("coursetags/tag"))],
        answers=[_parse_answer(answer, question_type, text_format) for answer in element.findall("answer")],
        is_single_choice=type_name in ("multichoice", "calculatedmulti")
        and _get_string(element, "single", "true").lower() not in ("false", "0", ""),
        has_fixed_order=_get_string(element, "shuffleanswers", default_shuffling).lower() in ("false", "0"),
        is_case_sensitive=_get_string(element, "usecase") in ("1", "true"),
        general_feedback=_parse_text(element.find("generalfeedback"), text_format),
        outcome_feedback=[
            (outcome, _parse_text(element.find(tag), text_format)) for tag, outcome in _OUTCOMES_BY_TAG.items()
        ],
        hints=[_parse_text(hint, text_format) for hint in element.findall("hint")],
    )
    match question_type:
        case QuestionType.TRUE_FALSE:
            question.answers = _normalize_true_false_answers(question.answers)
        case QuestionType.MATCHING if element.find("row") is not None:
            _set_rated_statements(question, element)
        case QuestionType.MATCHING:
            subquestions = element.findall("subquestion")
            question.pairs = [(_parse_text(pair, text_format), _get_string(pair, "answer")) for pair in subquestions]
        case QuestionType.CLOZE if type_name in _WORD_TAGS_BY_TYPE_NAME:
            question.text, question.gaps = _extract_word_gaps(text, element.findall(_WORD_TAGS_BY_TYPE_NAME[type_name]))
            for gap in question.gaps:
                gap.has_fixed_order = question.has_fixed_order
        case QuestionType.CLOZE:
            question.text, question.gaps = extract_gaps(text)
        case QuestionType.ESSAY:
            question.grader_info = _parse_text(element.find("graderinfo"), text_format)
        case QuestionType.NUMERICAL | QuestionType.CALCULATED | QuestionType.CALCULATED_CHOICE:
            question.datasets = list(map(_parse_dataset, element.iterfind("dataset_definitions/dataset_definition")))
            question.units = [
                (name, _parse_float(_get_string(unit, "multiplier") or "1"))
                for unit in element.iterfind("units/unit")
                if (name := _get_string(unit, "unit_name"))
            ]
    return question


def _get_string(parent: Element, tag: str, default: str = "") -> str:
    """Return the stripped text of the child `tag` of `parent`, which may be wrapped in a <text>."""
    if (element := parent.find(tag)) is None:
        return default
    return element.findtext("text", element.text or "").strip()


def _parse_text(element: Element | None, default_format: TextFormat) -> MoodleText:
    if element is None:
        return MoodleText("", default_format)
    text_element = element.find("text")
    source = (element if text_element is None else text_element).text or ""
    if text_element is not None and len(text_element):  # HTML that was written without escaping
        try:
            source += "".join(tostring(child, "unicode", method="html") for child in text_element)
        except RecursionError as error:
            raise InvalidQuestionError("Its HTML is nested too deeply.") from error
    files = {
        (file.get("path", "/") + file.get("name", "")).lstrip("/"): _decode_base64(file.text or "")
        for file in element.findall("file")
    }
    return MoodleText(source.strip(), _TEXT_FORMATS.get(element.get("format", "").strip(), default_format), files)


def _append_legacy_image(text: MoodleText, element: Element) -> MoodleText:
    """Append to `text` the image that Moodle 1.9 stored in the question `element` itself."""
    if not (name := _get_string(element, "image")):
        return text
    path = f"image.{name.rpartition('.')[2]}"
    files = {**text.files, path: _decode_base64(_get_string(element, "image_base64"))}
    text_format = TextFormat.AUTO if text.text_format is TextFormat.PLAIN else text.text_format
    return MoodleText(f'{text.source} <img src="{PLUGIN_FILE_PREFIX}{path}">', text_format, files)


def _decode_base64(text: str) -> bytes:
    """Return the bytes that `text` encodes. An invalid file is empty, and is reported if a text refers to it."""
    try:
        return binascii.a2b_base64(text + "==")
    except ValueError:
        return b""


def _parse_float(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError as error:
        raise InvalidQuestionError("A fraction or a unit multiplier is not a number.") from error


def _parse_integer(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,3}", text) else None


def _parse_answer(element: Element, question_type: QuestionType, text_format: TextFormat) -> MoodleAnswer:
    if legacy_fraction := _get_string(element, "fraction"):
        weight_percent = _parse_float(legacy_fraction) * 100
    else:
        weight_percent = _parse_float(element.get("fraction", "").strip() or "0")
    is_calculated_choice = question_type is QuestionType.CALCULATED_CHOICE
    answer = MoodleAnswer(
        _parse_text(element, TextFormat.AUTO if is_calculated_choice else text_format),
        weight_percent,
        _parse_text(element.find("feedback"), text_format),
        _get_string(element, "tolerance"),
    )
    if is_calculated_choice and _get_string(element, "correctanswerformat") == "1":  # 2 means significant figures
        return answer._replace(decimal_places=_parse_integer(_get_string(element, "correctanswerlength")))
    if question_type is QuestionType.CALCULATED and (code := _get_string(element, "tolerancetype")) in ToleranceType:
        return answer._replace(tolerance_type=ToleranceType(code))
    return answer


def _normalize_true_false_answers(answers: Sequence[MoodleAnswer]) -> list[MoodleAnswer]:
    """Return the answers True and False, or `answers` as they are if they have other labels."""
    answers_by_value = {}
    for index, answer in enumerate(answers):
        value = {"true": True, "false": False}.get(answer.text.source.lower())
        if value is None and answer.text.source:
            return list(answers)  # Moodle goes by position, which may contradict a translated label
        answers_by_value[index == 0 if value is None else value] = answer
    if len(answers_by_value) == 1:
        ((value, answer),) = answers_by_value.items()
        answers_by_value[not value] = MoodleAnswer(MoodleText(), 0 if answer.has_full_credit else 100)
    if sum(answer.has_full_credit for answer in answers_by_value.values()) != 1:
        raise InvalidQuestionError("Exactly one of true and false must be marked as correct.")
    return [answers_by_value[value]._replace(text=MoodleText(str(value))) for value in (True, False)]


def _extract_word_gaps(text: MoodleText, words: Sequence[Element]) -> tuple[MoodleText, list[MoodleQuestion]]:
    """Return `text` with a marker for each `[[n]]`, and gaps that offer the group of the nth of `words`."""
    gap_numbers: list[int] = []

    def insert_marker(match: re.Match[str]) -> str:
        gap_numbers.append(int(match[1]))
        return format_gap_marker(len(gap_numbers) - 1)

    marked_text = text._replace(source=_WORD_GAP_PATTERN.sub(insert_marker, text.source))
    if not all(1 <= number <= len(words) for number in gap_numbers):
        raise InvalidQuestionError("A gap refers to a choice that the question does not have.")
    if max(len(gap_numbers), len(words)) > _MAX_WORD_COUNT:
        raise InvalidQuestionError(f"It has more than {_MAX_WORD_COUNT} gaps or choices.")
    options = [(_get_string(word, "."), _get_string(word, "group", "1")) for word in words]
    gaps = []
    for correct_word, correct_group in (options[number - 1] for number in gap_numbers):
        answers = [
            MoodleAnswer(MoodleText(word, TextFormat.AUTO), 100 * (word == correct_word))
            for word, group in options
            if group == correct_group
        ]
        is_choice = len({answer.text.source for answer in answers}) > 1
        question_type = QuestionType.CHOICE if is_choice else QuestionType.SHORT_ANSWER
        gaps.append(MoodleQuestion(question_type=question_type, answers=answers))
    return marked_text, gaps


def _set_rated_statements(question: MoodleQuestion, element: Element) -> None:
    """Set the pairs of `question` to each <row> of `element` with the <column> that has a positive <weight>."""
    labels = {column.get("number"): _get_string(column, "responsetext") for column in element.findall("column")}
    labels_by_row = {
        weight.get("rownumber"): labels.get(weight.get("columnnumber"), "")
        for weight in element.findall("weight")
        if _parse_float(_get_string(weight, "value") or "0") > 0
    }
    rows = element.findall("row")
    question.pairs = [
        *((EMPTY_TEXT, label) for label in labels.values()),
        *(
            (_parse_text(row.find("optiontext"), TextFormat.HTML), labels_by_row.get(row.get("number"), ""))
            for row in rows
        ),
    ]
    if any(_get_string(row, "feedbacktext") for row in rows):
        question.warning_messages.add("The feedback on each of its statements was omitted.")


def _parse_dataset(element: Element) -> MoodleDataset:
    items = element.iterfind("dataset_items/dataset_item")
    return MoodleDataset(
        name=_get_string(element, "name"),
        minimum=_get_string(element, "minimum"),
        maximum=_get_string(element, "maximum"),
        decimal_places=_parse_integer(_get_string(element, "decimals")) or 0,
        is_uniform=_get_string(element, "distribution") != "loguniform",
        item_values={_get_string(item, "number"): _get_string(item, "value") for item in items},
    )
