"""The table of card types, and the builders of basic, cloze, text, choice and ordering cards."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from quizapp.cards.answer_types import ANSWER_TYPES, TEXT_ANSWER_KEYWORDS
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.parsing.fields import (
    COMMON_KEYWORDS,
    PROBLEM_KEYWORDS,
    CardFields,
    Directive,
    dedent_continuation_lines,
    extract_field_markdown,
    reject_unindented_text,
)
from quizapp.cards.parsing.syntax import LIST_MARKER_REGEX, RegionKind, mask_verbatim_spans, split_at_arrow
from quizapp.cards.question import CardVariant, InputType, Question, SampleRejectedError, ValueSample
lazy from quizapp.cards.cloze import ClozeText
lazy from quizapp.cards.grading.choice import ChoiceGrader, OrderGrader
lazy from quizapp.cards.grading.text import IGNORABLE_DIFFERENCES, TextGrader
lazy from quizapp.cards.parsing.escaping import escape_markdown, strip_inline_markup
lazy from quizapp.cards.sampling import sample_distinct_indexes
lazy from quizapp.typeset import typeset_text

MAX_OPTION_COUNT = 50

_ALTERNATIVE_PATTERN = re.compile(r"(?:^|\|)((?:[^\\|]|\\.?)*)", re.DOTALL)
# A choice such as "None of the above" or "All of these", which refers to the choices before it.
_SUMMARY_CHOICE_PATTERN = re.compile(
    r"\b(?:all|none|both|neither|any|either|one|two) (?:of )?(?:the )?(?:above|preceding|foregoing)\b"
    r"|^\W*(?:all|none|both|neither) (?:of )?(?:the )?(?:these|those|them|previous|others?|options|choices|answers)"
    r"(?: (?:options|choices|answers|statements))?(?: (?:is|are) (?:true|false|correct|right))?\W*$",
    re.IGNORECASE,
)
_CODE_ANSWER_PATTERN = re.compile(r"```[^\n]*\n(?P<fenced>\s*+[^`]++)```|`(?P<inline>\s*+[^`]++)`[.!]?")
_MEDIA_LINK_PATTERN = re.compile(r"(?<!\\)!\[[^\[\]]*+\]\([^()]*+\)|!\[\[[^\[\]]*+\]\]")
_INLINE_TAG_PATTERN = re.compile(r"<(?:sub|sup|u)>")
_STEP_MARKER_PATTERN = re.compile(rf"\n{LIST_MARKER_REGEX}")


@dataclass(frozen=True)
class CardType:
    keywords: tuple[str, ...]  # the directives it allows besides COMMON_KEYWORDS
    build_variants: Callable[[CardFields], list[CardVariant]] | None  # None for a `Problem`


@dataclass(slots=True, kw_only=True)
class ClozeVariant(CardVariant):
    full_text: str  # see `Card.full_text`


def detect_card_kind(fields: CardFields) -> str:
    """Return the key in `CARD_TYPES` for `fields`. Raise DeckError if a field does not belong to that type."""
    keywords = {directive.keyword for directive in fields.directives}
    if not fields.question and "part" not in keywords:
        raise DeckError(fields.line_number, "This card has no question", "Write it after the colon.")
    if fields.is_cloze and fields.choices:
        hint = "Start a card that has choices with Q:."
        raise DeckError(fields.choices[0].line_number, "A C: card cannot have choices", hint)
    if fields.is_cloze or fields.choices:
        kind = "cloze" if fields.is_cloze else "choice"
    else:
        kind = next((kind for kind, card_type in CARD_TYPES.items() if keywords & {*card_type.keywords}), "basic")
    for directive in fields.directives:
        if directive.keyword not in (*COMMON_KEYWORDS, *CARD_TYPES[kind].keywords):
            reason = f"@{directive.keyword} does not belong on this {kind} card"
            raise DeckError(directive.line_number, reason, "Remove it, or move it to a separate card.")
    if "ignore" in keywords and keywords.isdisjoint(("type", "text")):
        line_number = fields.get_directives("ignore")[0].line_number
        raise DeckError(line_number, "@ignore applies only to typed text", "Add @type or @text, or remove it.")
    return kind


def _parse_ignored_differences(fields: CardFields) -> list[str]:
    """Return the words of the `@ignore` directive of `fields`, if there is one."""
    if not (directive := fields.get_unique_directive("ignore")):
        return []
    words = directive.text.replace(",", " ").split()
    if not set(words) <= set(IGNORABLE_DIFFERENCES):
        reason = f"@ignore is followed by {quote_excerpt(directive.text)}"
        raise DeckError(directive.line_number, reason, "Write accents, case, or both.")
    return words


def _build_basic_variants(fields: CardFields) -> list[CardVariant]:
    if not fields.answer:
        hint = "Write it on a line that starts with A:, at the left margin."
        raise DeckError(fields.answer_line_number or fields.line_number, "This question has no answer", hint)
    is_typed, ignored_differences = bool(fields.get_directives("type")), _parse_ignored_differences(fields)

    def build_question(front: str, back: str, sample: ValueSample) -> Question:
        text, answer = sample.interpolate(front), sample.interpolate(back)
        question = Question(InputType.RECALL, text, key=answer, answer=answer)
        return _to_typed_question(question, ignored_differences) if is_typed else question

    directions = [("", fields.question, fields.answer)]
    if fields.get_directives("reverse"):
        directions.append(("reverse", fields.answer, fields.question))
    return [
        CardVariant(
            sibling_key=sibling_key,
            question=front,
            answer=back,
            is_auto_graded=is_typed,
            has_hints=not sibling_key,  # hints lead to the answer, which the reverse card already shows
            build_question=partial(build_question, front, back),
        )
        for sibling_key, front, back in directions
    ]


def _build_cloze_variants(fields: CardFields) -> list[CardVariant]:
    cloze = ClozeText(fields.question, fields.line_number, fields.cloze_macros)
    is_typed, ignored_differences = bool(fields.get_directives("type", "text")), _parse_ignored_differences(fields)
    text_directive = fields.get_unique_directive("text")
    alternatives = _parse_alternatives(text_directive) if text_directive else []

    def build_question(sibling_key: str, sample: ValueSample) -> Question:
        question = Question(
            InputType.RECALL,
            text=sample.interpolate(cloze.render_question(sibling_key)),
            key=sample.interpolate(cloze.get_deleted_text(sibling_key)),
            answer=sample.interpolate(cloze.render_answer(sibling_key)),
            solution=sample.interpolate(fields.answer or ""),
            is_answer_inline=True,
        )
        if not is_typed:
            return question
        if alternatives:
            grader = TextGrader(list(map(sample.interpolate, alternatives)), ignored_differences)
            return replace(question, input_type=InputType.TYPED, key=grader.key_text, grader=grader)
        # A deletion within code or math is compared as code or math.
        region_kinds = cloze.get_region_kinds(sibling_key)
        delimiter = "`" if region_kinds == {RegionKind.CODE} else "$" if region_kinds == {RegionKind.MATH} else ""
        return _to_typed_question(replace(question, key=f"{delimiter}{question.key}{delimiter}"), ignored_differences)

    return [
        ClozeVariant(
            sibling_key=sibling_key,
            question=cloze.render_summary(sibling_key),
            answer=cloze.get_deleted_text(sibling_key),
            is_auto_graded=is_typed,
            build_question=partial(build_question, sibling_key),
            full_text=cloze.revealed_text if cloze.is_excerpted else "",
        )
        for sibling_key in cloze.sibling_keys
    ]


def _to_typed_question(question: Question, ignored_differences: Sequence[str]) -> Question:
    """Apply `@type` to `question`. Its key, without media, is accepted as displayed and as Markdown source."""
    key = _MEDIA_LINK_PATTERN.sub("", question.key)
    key = key if strip_inline_markup(key) else question.key
    source = " ".join(key.split())
    spellings = [strip_inline_markup(key) or source, source]
    if code := _CODE_ANSWER_PATTERN.fullmatch(question.key.strip()):
        spellings = [f"`{' '.join((code['fenced'] or code['inline']).split())}`"]
    elif "$" in source or "\\(" in source:
        spellings.append(typeset_text(source, width=len(source) * 2, linear=True).strip() or source)
    elif _INLINE_TAG_PATTERN.search(source):
        spellings.insert(0, typeset_text(source, width=len(source) * 2, linear=True).strip() or source)
    grader = TextGrader(list(dict.fromkeys(spellings)), ignored_differences)
    return replace(question, input_type=InputType.TYPED, key=grader.key_text, grader=grader)


def _build_text_variants(fields: CardFields) -> list[CardVariant]:
    directive = fields.get_unique_directive(*TEXT_ANSWER_KEYWORDS)
    assert directive
    alternatives, ignored_differences = _parse_alternatives(directive), _parse_ignored_differences(fields)

    def build_question(sample: ValueSample) -> Question:
        answers = [sample.interpolate(alternative) for alternative in alternatives]
        grader_class = ANSWER_TYPES[directive.keyword].get_grader_class()
        grader = grader_class(answers, ignored_differences) if ignored_differences else grader_class(answers)
        text, solution = _interpolate_question_and_solution(fields, sample)
        key = grader.key_text
        return Question(InputType.TYPED, text, key, escape_markdown(key), solution, grader=grader)

    summary = " | ".join(sorted(map(escape_markdown, alternatives)))
    return [CardVariant(question=fields.question, answer=summary, build_question=build_question)]


def _parse_alternatives(directive: Directive) -> list[str]:
    """Split the text of `directive` at each unescaped `|`."""
    sources = _ALTERNATIVE_PATTERN.findall(directive.text)
    alternatives = [" ".join(re.sub(r"\\([\\|<])", r"\1", source).split()) for source in sources]
    if not all(alternatives):
        hint = "A | separates the accepted answers. Write \\| for a literal one."
        raise DeckError(directive.line_number, f"@{directive.keyword} has an empty answer", hint)
    return alternatives


def _build_choice_variants(fields: CardFields) -> list[CardVariant]:
    choices = [split_at_arrow(choice.text) for choice in fields.choices]
    texts = [extract_field_markdown(text) for text, _ in choices]
    feedback_texts = [extract_field_markdown(feedback) for _, feedback in choices]
    correct_indexes = {index for index, choice in enumerate(fields.choices) if choice.keyword == "correct"}
    line_number = fields.choices[0].line_number
    _validate_options(texts, fields.choices, "choice")
    if not correct_indexes:
        raise DeckError(line_number, "No choice is marked as correct", "Mark each correct choice with - [x].")
    input_type = InputType.MULTIPLE_SELECT if len(correct_indexes) > 1 else InputType.SINGLE_CHOICE
    has_fixed_order = bool(fields.get_directives("noshuffle"))

    def build_question(sample: ValueSample) -> Question:
        last_indexes = [i for i, text in enumerate(texts) if has_fixed_order or _SUMMARY_CHOICE_PATTERN.search(text)]
        order = sample_distinct_indexes(len(texts), len(texts), sample.seed, "choices")
        order = [index for index in order if index not in last_indexes] + last_indexes
        options = _interpolate_options([texts[index] for index in order], sample, line_number)
        correct_positions = tuple(position for position, index in enumerate(order) if index in correct_indexes)
        feedback = tuple(sample.interpolate(feedback_texts[index]) for index in order)
        grader = ChoiceGrader(correct_positions, feedback, has_fixed_order)
        answer = _format_bullet_list([options[position] for position in correct_positions])
        text, solution = _interpolate_question_and_solution(fields, sample)
        return Question(input_type, text, grader.key_text, answer, solution, options=options, grader=grader)

    summary = _format_bullet_list(sorted(texts[index] for index in correct_indexes))
    return [CardVariant(question=fields.question, answer=summary, build_question=build_question)]


def _build_ordering_variants(fields: CardFields) -> list[CardVariant]:
    directive = fields.get_unique_directive("order")
    assert directive
    steps = _parse_steps(directive)
    texts = [step.text for step in steps]
    _validate_options(texts, steps or [directive], "step")

    def build_question(sample: ValueSample) -> Question:
        sorted_options = _interpolate_options(texts, sample, directive.line_number)
        order = _sample_unsorted_permutation(len(texts), sample.seed)
        grader = OrderGrader(tuple(map(order.index, range(len(texts)))))
        options = tuple(sorted_options[index] for index in order)
        answer = _format_numbered_list(sorted_options)
        text, solution = _interpolate_question_and_solution(fields, sample)
        return Question(InputType.ORDERING, text, grader.key_text, answer, solution, options=options, grader=grader)

    return [CardVariant(question=fields.question, answer=_format_numbered_list(texts), build_question=build_question)]


def _parse_steps(directive: Directive) -> list[Directive]:
    """Return the list items below an `@order` directive, stopping one past `MAX_OPTION_COUNT`."""
    text = directive.text
    markers = list(_STEP_MARKER_PATTERN.finditer(mask_verbatim_spans(text)[0]))
    ends = [*(marker.start() for marker in markers), len(text)]
    if leading_text := extract_field_markdown(text[: ends[0]]):
        hint = "List the steps on the lines below it, as 1. 2. 3."
        raise DeckError(directive.line_number, f"@order is followed by {quote_excerpt(leading_text)}", hint)
    steps = []
    for marker, end in zip(markers[: MAX_OPTION_COUNT + 1], ends[1:], strict=False):
        body, line_number = text[marker.end() : end], directive.line_number + text.count("\n", 0, marker.end())
        reject_unindented_text(body, line_number)
        body = dedent_continuation_lines(body, len(marker[0].strip()) + 1)
        steps.append(Directive("step", extract_field_markdown(body), line_number))
    return steps


def _validate_options(texts: Sequence[str], directives: Sequence[Directive], noun: str) -> None:
    if not 2 <= len(texts) <= MAX_OPTION_COUNT:
        reason = f"This card has too {'few' if len(texts) < 2 else 'many'} {noun}s"
        hint = f"Write between 2 and {MAX_OPTION_COUNT}, each on a separate line at the left margin."
        raise DeckError(directives[0].line_number, reason, hint)
    for index, (text, directive) in enumerate(zip(texts, directives, strict=True)):
        if not text:
            raise DeckError(directive.line_number, f"This {noun} is empty", "Write it or remove the line.")
        if text in texts[:index]:
            hint = "Reword one, so that a student can distinguish them."
            raise DeckError(directive.line_number, f"The {noun} {quote_excerpt(text)} appears twice", hint)


def _interpolate_question_and_solution(fields: CardFields, sample: ValueSample) -> tuple[str, str]:
    return sample.interpolate(fields.question), sample.interpolate(fields.answer or "")


def _interpolate_options(texts: Sequence[str], sample: ValueSample, line_number: int) -> tuple[str, ...]:
    options = tuple(map(sample.interpolate, texts))
    if len(set(options)) < len(options):
        raise SampleRejectedError(line_number, "two options are identical")
    return options


def _sample_unsorted_permutation(length: int, seed: int) -> list[int]:
    attempt = 0
    while (order := sample_distinct_indexes(length, length, seed, attempt, "steps")) == list(range(length)):
        attempt += 1
    return order


def _format_list_item(marker: str, text: str) -> str:
    return marker + text.replace("\n", "\n" + " " * len(marker))


def _format_bullet_list(texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else "\n".join(_format_list_item("- ", text) for text in texts)


def _format_numbered_list(texts: Sequence[str]) -> str:
    return "\n".join(_format_list_item(f"{number}. ", text) for number, text in enumerate(texts, 1))


# A `Q:` card without choices has the first type that allows one of its directives. Each key but
# "problem" is a stored `Card.kind`.
CARD_TYPES = {
    "order": CardType(("order",), _build_ordering_variants),
    **{keyword: CardType((keyword,), _build_text_variants) for keyword in TEXT_ANSWER_KEYWORDS},
    "problem": CardType(PROBLEM_KEYWORDS, None),
    "basic": CardType(("type", "reverse"), _build_basic_variants),
    "cloze": CardType(("type", "text"), _build_cloze_variants),
    "choice": CardType(("noshuffle",), _build_choice_variants),
}
