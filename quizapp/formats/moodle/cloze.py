"""The syntax of the gaps that a cloze question embeds in its text, such as `{1:SHORTANSWER:=Lima#Right}`."""

import re
from html import escape, unescape

from quizapp.formats.moodle.model import (
    InvalidQuestionError,
    MoodleAnswer,
    MoodleQuestion,
    MoodleText,
    QuestionType,
    TextFormat,
)

# A marker consists of word characters, so that conversions between HTML and Markdown leave it intact.
GAP_MARKER_PREFIX = "MoodleGap"
GAP_MARKER_PATTERN = re.compile(rf"{GAP_MARKER_PREFIX}(\d{{1,6}})Marker")
GAP_START_PATTERN = re.compile(r"\{\d{0,9}:([A-Z_]{2,30}):")

_GAP_END_PATTERN = re.compile(r"(?<!\\)\}")
_ANSWER_SEPARATOR_PATTERN = re.compile(r"(?<!\\)~")
_FEEDBACK_SEPARATOR_PATTERN = re.compile(r"(?<![\\&])#")
_WEIGHT_PATTERN = re.compile(r"\s*(?:(=)|%(-?\d{1,9}(?:[.,]\d*)?)%)?")
_GAP_TYPE_PATTERN = re.compile(
    r"(?P<numerical>NUMERICAL|NM)|(?P<single>(?:MULTICHOICE|MC)(?:_?[VH]?S?))"
    r"|(?P<multiple>(?:MULTIRESPONSE|MR)(?:_?H?S?))|(?:SHORTANSWER|SA|MW)(?P<case>_?C)?"
)
_LITERAL_BRACE_PATTERN = re.compile(r"\{(?=#|\d*:)")


def format_gap_marker(index: int) -> str:
    """Return the text that stands for the gap at `index` in the text of a cloze question."""
    return f"{GAP_MARKER_PREFIX}{index}Marker"


def extract_gaps(text: MoodleText) -> tuple[MoodleText, list[MoodleQuestion]]:
    """Return `text` with a marker in place of each gap, and the gaps. Raise InvalidQuestionError on a syntax error."""
    segments, gaps, offset = [], list[MoodleQuestion](), 0
    while start := GAP_START_PATTERN.search(text.source, offset):
        end = _GAP_END_PATTERN.search(text.source, start.end())
        body = text.source[start.end() : end.start()] if end else ""
        # After an unescaped brace, the rest of the gap would appear in the question.
        if not end or body.count("{") > body.count(r"\}"):
            raise InvalidQuestionError(r"A gap is not closed, or has a brace that is not escaped as \}.")
        segments += [text.source[offset : start.start()], format_gap_marker(len(gaps))]
        gaps.append(_parse_gap(start[1], body, text))
        offset = end.end()
    return text._replace(source="".join([*segments, text.source[offset:]])), gaps


def embed_gaps(question: MoodleQuestion) -> str:
    """Return the HTML of the cloze `question`, whose gaps are numerical or short answers, in Moodle's syntax."""
    html = _LITERAL_BRACE_PATTERN.sub("&#123;", question.text.source)
    for index, gap in enumerate(question.gaps):
        html = html.replace(format_gap_marker(index), _format_gap(gap), 1)
    return html


def _parse_gap(type_name: str, body: str, text: MoodleText) -> MoodleQuestion:
    if not (match := _GAP_TYPE_PATTERN.fullmatch(type_name)):
        raise InvalidQuestionError(f"It has a gap of the unknown type {type_name}.")
    is_choice = bool(match["single"] or match["multiple"])
    answers = []
    for source in filter(None, _ANSWER_SEPARATOR_PATTERN.split(body)):
        weight = _WEIGHT_PATTERN.match(source)
        assert weight
        answer, feedback, *_ = *_FEEDBACK_SEPARATOR_PATTERN.split(source[weight.end() :], maxsplit=1), ""
        answer, tolerance = _unescape_gap_text(answer), ""
        if match["numerical"]:  # here a comma is always a decimal separator
            answer, _separator, tolerance = answer.replace(",", ".").partition(":")
        answers.append(
            MoodleAnswer(
                MoodleText(answer, TextFormat.AUTO if is_choice else TextFormat.PLAIN, text.files),
                100 if weight[1] else float((weight[2] or "0").replace(",", ".")),
                MoodleText(_unescape_gap_text(feedback), TextFormat.AUTO, text.files),
                tolerance,
            )
        )
    typed_type = QuestionType.NUMERICAL if match["numerical"] else QuestionType.SHORT_ANSWER
    return MoodleQuestion(
        question_type=QuestionType.CHOICE if is_choice else typed_type,
        answers=answers,
        is_single_choice=not match["multiple"],
        has_fixed_order=is_choice and not type_name.endswith("S"),
        is_case_sensitive=bool(match["case"]),
    )


def _unescape_gap_text(source: str) -> str:
    return re.sub(r"\\([}#])", r"\1", unescape(source.replace(r"\~", "~"))).strip()


def _format_gap(gap: MoodleQuestion) -> str:
    type_name = "SHORTANSWER_C" if gap.is_case_sensitive else "SHORTANSWER"
    answers = (
        ("=" if answer.has_full_credit else "%0%")
        + _escape_gap_text(answer.text.source)
        + (answer.tolerance and f":{answer.tolerance}")
        + (answer.feedback.source and f"#{_escape_gap_text(answer.feedback.source)}")
        for answer in gap.answers
    )
    return f"{{1:{'NUMERICAL' if gap.question_type is QuestionType.NUMERICAL else type_name}:{'~'.join(answers)}}}"


def _escape_gap_text(text: str) -> str:
    """Invert Moodle's decoding, which resolves the character references and then the backslash escapes."""
    escaped_text = escape(re.sub(r"\\(?=[}#])", r"\\\\", text), quote=False)
    return re.sub(r"[\\{}#~]", lambda match: f"&#{ord(match[0])};", escaped_text)
