"""`Card`, and how the cards of one block are built."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

from quizapp.cards.answer_types import ANSWER_TYPES
from quizapp.cards.card_types import CARD_TYPES, ClozeVariant, detect_card_kind
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.parsing.fields import CardFields, find_answer_marker, parse_card_fields
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings
from quizapp.cards.parsing.syntax import mask_verbatim_spans
from quizapp.cards.question import CardVariant, InputType, Question, ValueSample
from quizapp.cards.sections import has_sections, select_sections
lazy from quizapp.cards.cloze import MAX_DELETION_COUNT, find_cloze_numbers
lazy from quizapp.cards.problems.generator import ProblemGenerator
lazy from quizapp.cards.problems.problem import Problem

ANKI_ID_PREFIX = "anki-"  # such an @id is an Anki GUID, which identifies a note whatever its text

_ID_DIRECTIVE_PATTERN = re.compile(r"\n@id:?[ \t]+([^\s\0]+)")

_DEFINING_DIRECTIVE_PATTERN = re.compile(rf"\n(@(?:let|part|{'|'.join(ANSWER_TYPES)})):?[ \t]")


@dataclass(slots=True)
class Card:
    """The unit of scheduling. `question` and `answer` summarize it for listings; `ask` presents it."""

    id: str | None
    sibling_key: str  # distinguishes the cards of one block
    kind: str
    question: str
    answer: str
    tags: tuple[str, ...]
    topic: str
    line_number: int
    is_auto_graded: bool = False
    is_randomized: bool = False
    is_computed: bool = False  # evaluates expressions in `ask`, which can therefore raise DeckError
    question_factory: Callable[[int], Question] | None = field(default=None, compare=False, repr=False)
    full_text: str = ""  # if `question` is an excerpt of a large cloze text, that text with every deletion revealed

    def ask(self, seed: int = 0) -> Question:
        """Return the question for `seed`. The same seed always gives the same question."""
        if self.question_factory:
            return self.question_factory(seed)
        return Question(InputType.RECALL, self.question, key=self.answer, answer=self.answer)


def build_cards(block: CardBlock, settings: DeckSettings) -> list[Card]:
    """Return the sibling cards that `block` defines. Raise DeckError if it is invalid."""
    text, topic, line_number = block
    fields = parse_card_fields(text, line_number, settings.get_macros(topic))
    card_id, tags, has_only_labels = None, settings.tags, True
    if fields.directives:
        card_id, tags, has_only_labels = _parse_labels(fields, tags)
    if has_only_labels and fields.question and fields.answer and not (fields.is_cloze or fields.choices):
        # Large decks consist of such cards, which need no variant and no question factory.
        return [Card(card_id, "", "basic", fields.question, fields.answer, tags, topic, line_number)]
    try:
        if has_sections(fields):
            return _build_sectioned_cards(fields, settings, card_id, tags, topic)
        return _build_typed_cards(fields, settings, card_id, tags, topic)
    except DeckError as error:
        # Without a directive that is hidden in the solution, the other lines fail in misleading ways.
        raise _find_misplaced_directive_error(block, fields) or error from None


def _build_sectioned_cards(
    fields: CardFields, settings: DeckSettings, card_id: str | None, tags: tuple[str, ...], topic: str
) -> list[Card]:
    """Return the siblings of the cloze card `fields`, each built from the sections that it shows."""
    numbers = find_cloze_numbers(fields.question)
    if len(numbers) > MAX_DELETION_COUNT:
        raise DeckError(fields.line_number, f"This card has over {MAX_DELETION_COUNT} blanks", "Split it.")
    cards = []
    for number in numbers:
        sibling_fields = select_sections(fields, number)
        if number in find_cloze_numbers(sibling_fields.question):
            siblings = _build_typed_cards(sibling_fields, settings, card_id, tags, topic)
            cards += [card for card in siblings if card.sibling_key == f"c{number}"]
    if not cards:
        hint = "Number each blank, as in {{c1::text}}, and keep it outside the sections of other numbers."
        raise DeckError(fields.line_number, "This C: card has sections, but shows no numbered blank", hint)
    return cards


def _build_typed_cards(
    fields: CardFields, settings: DeckSettings, card_id: str | None, tags: tuple[str, ...], topic: str
) -> list[Card]:
    """Return the sibling cards of `fields`, using the builder that `CARD_TYPES` has for their kind."""
    kind, line_number = detect_card_kind(fields), fields.line_number
    if not (build_variants := CARD_TYPES[kind].build_variants):
        problem = Problem(fields, settings.log_base)
        card = Card(
            id=card_id,
            sibling_key="",
            kind=problem.kind,
            question=problem.summarize_question(),
            answer=problem.summarize_answer(),
            tags=tags,
            topic=topic,
            line_number=line_number,
            is_auto_graded=True,
            is_randomized=problem.generator.is_randomized,
            is_computed=True,
            question_factory=problem.generate_question,
        )
        return [card]

    variants, generator = build_variants(fields), None
    if fields.directives and fields.get_directives("let", "require"):
        generator = ProblemGenerator(fields)
        generator.validate_placeholders(fields)
    return [
        Card(
            id=card_id,
            sibling_key=variant.sibling_key,
            kind=kind,
            question=variant.question,
            answer=variant.answer,
            tags=tags,
            topic=topic,
            line_number=line_number,
            is_auto_graded=variant.is_auto_graded,
            is_randomized=generator is not None and generator.is_randomized,
            is_computed=generator is not None,
            question_factory=partial(generate_variant_question, fields, generator, variant),
            full_text=variant.full_text if isinstance(variant, ClozeVariant) else "",
        )
        for variant in variants
    ]


def find_declared_id(block: CardBlock) -> str | None:
    """Return the `@id` of `block`, even if the block is invalid."""
    if "\n@id" not in block.text:
        return None
    masked_text = mask_verbatim_spans(block.text)[0]
    answer_marker = find_answer_marker(masked_text)
    match = _ID_DIRECTIVE_PATTERN.search(masked_text, 0, answer_marker.start() if answer_marker else len(masked_text))
    return match[1] if match else None


def _find_misplaced_directive_error(block: CardBlock, fields: CardFields) -> DeckError | None:
    """Return an error if a directive that defines a name or an answer is below the `A:` of `block`."""
    masked_text = mask_verbatim_spans(block.text)[0]
    answer_marker = find_answer_marker(masked_text)
    keywords = _DEFINING_DIRECTIVE_PATTERN.findall(masked_text, answer_marker.end()) if answer_marker else []
    if not keywords:
        return None
    reason = f"{keywords[-1]} is below A:, so it is read as text of the solution"
    return DeckError(fields.answer_line_number, reason, f"Move A: below {keywords[-1]}.")


def _parse_labels(fields: CardFields, tags: tuple[str, ...]) -> tuple[str | None, tuple[str, ...], bool]:
    """Return the `@id`, `tags` extended by each `@tags`, and whether `fields` has no other directive."""
    card_id, tag_list, has_only_labels = None, "", True
    for directive in fields.directives:
        if directive.keyword == "tags":
            tag_list += f" {directive.text}"
        elif directive.keyword != "id":
            has_only_labels = False
        elif card_id is None and len(directive.text.split()) == 1:
            card_id = directive.text
        else:
            # A misplaced field or a repeated @id is reported in preference to a malformed one.
            detect_card_kind(fields)
            fields.get_unique_directive("id")
            reason = f"The @id {quote_excerpt(directive.text)} is more than one word"
            raise DeckError(directive.line_number, reason, "Join the words with hyphens.")
    return card_id, _merge_tags(tags, tag_list), has_only_labels


@lru_cache(maxsize=1024)  # the cards of a deck mostly repeat a few @tags lines
def _merge_tags(tags: tuple[str, ...], tag_list: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*tags, *tag_list.replace(", ", " ").split())))


def generate_variant_question(
    fields: CardFields, generator: ProblemGenerator | None, variant: CardVariant, seed: int
) -> Question:
    """Return the question of `variant` for `seed`, with the values that `generator` draws, if there is one."""

    def build_question(sample: ValueSample) -> Question:
        hint_directives = fields.get_directives("hint") if variant.has_hints else []
        hints = tuple(sample.interpolate(directive.text) for directive in hint_directives)
        return replace(variant.build_question(sample), hints=hints, values=sample.values)

    return generator.generate_question(seed, build_question) if generator else build_question(ValueSample(seed))
