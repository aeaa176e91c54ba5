"""Reader for GIFT."""

import re
from itertools import batched, chain, islice

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cards.parsing.fields import MAX_CARD_LENGTH
from quizapp.files import normalize_newlines
from quizapp.formats.gift.parser import (
    ANSWER_LIST_PATTERN,
    GiftBlock,
    GiftTextParser,
    mask_escapes,
    parse_gift_answers,
    split_at_unescaped,
    split_gift_blocks,
)
from quizapp.formats.models import DETECTION_SAMPLE_LENGTH, ImportData, InputFile
from quizapp.formats.moodle.cloze import GAP_START_PATTERN, extract_gaps, format_gap_marker
from quizapp.formats.moodle.gaps import MISSING_WORD_PLACEHOLDER
from quizapp.formats.moodle.model import (
    CategoryPath,
    InvalidQuestionError,
    MoodleAnswer,
    MoodleQuestion,
    MoodleText,
    QuestionType,
)
from quizapp.formats.moodle.text import parse_category_path
from quizapp.formats.moodle.to_cards import QuestionImporter

_MAX_QUESTION_LENGTH = 100 * MAX_CARD_LENGTH  # allows for inline images
_DETECTION_BLOCK_COUNT = 30
_BOOLEAN_KEYWORDS = {"T": True, "TRUE": True, "F": False, "FALSE": False}

_CATEGORY_PATTERN = re.compile(r"\$CATEGORY:(.*)", re.IGNORECASE)
_METADATA_PATTERN = re.compile(r"\[(id|tag):((?:\\\]|[^\]]){1,200})\]")
_LATEX_ARGUMENT_PATTERN = re.compile(r"(?:\\[A-Za-z]{1,30}|[_^])\{(?!\s*[=~#])")
_BRACE_PAIR_PATTERN = re.compile(r"\{[^{}]*+\}")
_GAP_PATTERN = re.compile(r"\{\s*+[=~#](?:(?!->|####)[^{}])*+\}")  # an answer list that can be one of several
_ORDERING_OPTIONS_PATTERN = re.compile(r">\s*+\d.*+\n")


def is_gift(text: str) -> bool:
    """Return whether at least a third of the first blocks of `text` have a GIFT answer list."""
    blocks = islice(split_gift_blocks(normalize_newlines(text[:DETECTION_SAMPLE_LENGTH])), _DETECTION_BLOCK_COUNT)
    sources = [mask_escapes(block.text) for block in blocks if not _CATEGORY_PATTERN.match(block.text)]
    question_count = sum(
        not all("\t" in line for line in source.split("\n"))  # a tab on every line suggests TSV
        for source in sources
        if ANSWER_LIST_PATTERN.search(source) or (source.startswith("::") and source.endswith("}"))
    )
    return question_count > 0 and question_count * 3 >= len(sources)


def read_gift(file: InputFile) -> ImportData:
    """Read the valid questions of `file`, and report the others."""
    importer = QuestionImporter()
    category: CategoryPath = ()
    for block in split_gift_blocks(normalize_newlines(file.text)):
        if category_line := _CATEGORY_PATTERN.match(block.text):
            category = parse_category_path(category_line[1])
            continue
        location = f"line {block.line_number}: {quote_excerpt(block.text)}"
        try:
            importer.add_question(_parse_block(block, category), location)
        except InvalidQuestionError as error:
            _report_skipped_block(importer.import_data, block, str(error))
    return importer.import_data


def _report_skipped_block(import_data: ImportData, block: GiftBlock, reason: str) -> None:
    """Add a warning for each question in `block`: it may hold several that no blank line separates."""
    lines = block.text.split("\n")
    has_answer_list = [
        bool(ANSWER_LIST_PATTERN.search(mask_escapes(line) + "=" * line.endswith("{"))) for line in lines
    ]
    for index in [0, *[index for index, is_match in enumerate(has_answer_list) if is_match][1:]]:
        import_data.add_warning(f"line {block.line_number + index}: {quote_excerpt(lines[index])}", reason)


def _parse_block(block: GiftBlock, category: CategoryPath) -> MoodleQuestion:
    if len(source := block.text) > _MAX_QUESTION_LENGTH:
        raise InvalidQuestionError("It is too long for a card.")
    title, text_parser = "", GiftTextParser()
    if source.startswith("::") and "::" in mask_escapes(source[2:]):
        title, source = split_at_unescaped(source[2:], "::")
    metadata = [(key, value.replace(r"\]", "]").strip()) for key, value in _METADATA_PATTERN.findall(block.comments)]
    question = MoodleQuestion(
        question_type=QuestionType.DESCRIPTION,
        name=GiftTextParser().unescape(title),
        id_number=next((value for key, value in metadata if key == "id"), ""),
        category=category,
        tags=[value for key, value in metadata if key == "tag"],
        warning_messages=text_parser.warning_messages,
    )
    masked_source = mask_escapes(source)
    if GAP_START_PATTERN.search(masked_source):  # not GIFT, but authors paste it in
        question.question_type = QuestionType.CLOZE
        text, question.gaps = extract_gaps(MoodleText(source))
        question.text = text_parser.parse_text(text.source)
    elif "{" in masked_source or "}" in masked_source:
        _parse_body(question, source, text_parser)
    return question


def _parse_body(question: MoodleQuestion, source: str, text_parser: GiftTextParser) -> None:
    """Complete `question` from `source`, its text with the answer lists. Several lists are the gaps of a cloze."""
    masked_source = mask_escapes(source)
    spans = [match.span() for match in _BRACE_PAIR_PATTERN.finditer(masked_source)]
    if (
        not len(spans) == masked_source.count("{") == masked_source.count("}")
        or (len(spans) > 1 and not all(_GAP_PATTERN.match(masked_source, start) for start, _ in spans))
        or _LATEX_ARGUMENT_PATTERN.search(re.sub(r"\\[\\:#={}~]|_{2,}", " ", source))
    ):
        raise InvalidQuestionError(
            "It has braces that do not enclose its answers. "
            r"Escape a literal brace as \{ or \}, and leave a blank line between questions."
        )
    if len(spans) > 1:
        question.question_type = QuestionType.CLOZE
        question.gaps = [MoodleQuestion(question_type=QuestionType.ESSAY) for _ in spans]
        placeholders = list(map(format_gap_marker, range(len(spans))))
    else:
        placeholders = [MISSING_WORD_PLACEHOLDER if source[spans[0][1] :] else ""]
    texts = [source[start:end] for start, end in batched([0, *chain(*spans), len(source)], 2, strict=True)]
    question.text = text_parser.parse_text("".join(chain(*zip(texts, [*placeholders, ""], strict=True))))
    text_parser.default_format = question.text.text_format
    for target, (start, end) in zip(question.gaps or [question], spans, strict=True):
        answer_list = source[start + 1 : end - 1]
        if (offset := mask_escapes(answer_list).rfind("####")) >= 0:
            question.general_feedback = text_parser.parse_text(answer_list[offset + len("####") :])
            answer_list = answer_list[:offset]
        _parse_answer_list(target, answer_list.strip(), text_parser)


def _parse_answer_list(question: MoodleQuestion, source: str, text_parser: GiftTextParser) -> None:
    """Set the type and answers of `question` from the answer list `source`. The types are tested in Moodle's order."""
    masked_source = mask_escapes(source)
    if options := _ORDERING_OPTIONS_PATTERN.match(source):
        question.question_type = QuestionType.ORDERING
        question.answers = [MoodleAnswer(text_parser.parse_text(line)) for line in source[options.end() :].split("\n")]
    elif not source:
        question.question_type = QuestionType.ESSAY
    elif masked_source.startswith("#"):
        question.question_type = QuestionType.NUMERICAL
        question.answers = list(map(_split_tolerance, parse_gift_answers(source[1:].strip(), text_parser)))
    elif "~" in masked_source:
        question.question_type, question.answers = QuestionType.CHOICE, parse_gift_answers(source, text_parser)
        question.is_single_choice = "=" in masked_source
    elif masked_source.count("=") > 1 and "->" in masked_source:  # a single answer, such as p->next, is text
        question.question_type = QuestionType.MATCHING
        # A pair has no feedback, so a # in it is text, as in C#.
        escaped_source = re.sub(r"(\\.)|#", lambda match: match[1] or r"\#", source)
        question.pairs = list(map(_split_pair, parse_gift_answers(escaped_source, text_parser)))
    elif split_at_unescaped(source, "#")[0] in _BOOLEAN_KEYWORDS:
        question.question_type, question.answers = QuestionType.TRUE_FALSE, _parse_true_false(source, text_parser)
    else:
        question.question_type, question.answers = QuestionType.SHORT_ANSWER, parse_gift_answers(source, text_parser)


def _split_tolerance(answer: MoodleAnswer) -> MoodleAnswer:
    value, _, tolerance = answer.text.source.partition(":")
    return answer._replace(text=MoodleText(value.strip()), tolerance=tolerance.strip())


def _split_pair(answer: MoodleAnswer) -> tuple[MoodleText, str]:
    left, _, right = answer.text.source.partition("->")
    return answer.text._replace(source=left.strip()), right.strip()


def _parse_true_false(source: str, text_parser: GiftTextParser) -> list[MoodleAnswer]:
    keyword, feedback = split_at_unescaped(source, "#")
    incorrect_feedback, correct_feedback = map(text_parser.parse_text, split_at_unescaped(feedback, "#"))
    return [
        MoodleAnswer(MoodleText(str(value)), 100, correct_feedback)
        if value is _BOOLEAN_KEYWORDS[keyword]
        else MoodleAnswer(MoodleText(str(value)), 0, incorrect_feedback)
        for value in (True, False)
    ]
