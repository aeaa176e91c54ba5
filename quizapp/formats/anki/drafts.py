"""Construction of card drafts from the rendered cards of an Anki note."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import zip_longest
from typing import NamedTuple

from quizapp.cards.parsing.escaping import strip_inline_markup
from quizapp.cards.sections import format_section
from quizapp.cards.writer import CardDraft, serialize_text_answers
from quizapp.formats.anki.card_rendering import (
    ANSWER_DIVIDER_PATTERN,
    CardTemplate,
    Fields,
    InvalidCardError,
    RenderedCard,
)
from quizapp.formats.anki.cloze import (
    CLOZE_OPEN,
    find_masked_numbers,
    list_deleted_texts,
    mask_cloze_delimiters,
    resolve_deletions,
    unmask_cloze_delimiters,
)
from quizapp.formats.anki.database import AnkiCardTemplate, AnkiNoteType
from quizapp.formats.anki.macros import convert_dollar_math, enables_dollar_math
from quizapp.formats.anki.templates import TemplateSide, TypedField
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.html.to_markdown import HtmlConversionReport, html_to_markdown, html_to_plain_text

_EMPTY_ANSWER_PLACEHOLDER = "*(The back of this card is empty.)*"
_MAX_CLOZE_CARD_COUNT = 500  # as in Anki
_CARD_FIELD_PATTERN = re.compile(r"c\d+|CardID|CardFlag")
_SPECIAL_FIELD_NAMES = {"Tags", "Deck", "Subdeck", "Type", "Card", "CardID", "CardFlag"}
# Without an attribute, a formula, a sound, a style or a collapsed element, a field is the same on either side.
_SIDE_DEPENDENT_PATTERN = re.compile(r"\\|\[|<[^<>=]*+=|<details|<style", re.IGNORECASE)
_SOUND_PATTERN = re.compile(r"\[sound:[^\[\]]*+\]")
_MEDIA_LINK_PATTERN = re.compile(r"!\[\]\([^()]*+\)")
_UNTYPABLE_MARKUP_PATTERN = re.compile(
    r"\]\(http|^(?:[-|>]|\d+\.) ", re.MULTILINE
)  # a link, a list, a table or a quote
_IGNORED_DIFFERENCES_BY_MODIFIER = {"nc": "accents", "ci": "case"}


class CardInfo(NamedTuple):
    """What a template can show about a card besides its note."""

    deck_name: str
    id: int = 0
    flag: int = 0


class DraftTemplate:
    """Builds drafts from one card template."""

    def __init__(self, note_type: AnkiNoteType, template: AnkiCardTemplate) -> None:
        self._note_type = note_type
        self._template = CardTemplate(note_type, template)
        tags = self._template.front.tags + self._template.back.tags
        self.uses_special_fields = any(tag.field_name in _SPECIAL_FIELD_NAMES for tag in tags)
        self._varies_by_card = any(
            _CARD_FIELD_PATTERN.fullmatch(tag.field_name) or "cloze-only" in tag.filters for tag in tags
        )
        self._has_dollar_math = enables_dollar_math(template.front + template.back)
        self._hint_names = {tag.field_name for tag in self._template.front.tags if "hint" in tag.filters}
        # If each side is a single field, these indices bypass template rendering.
        side_names = list(map(_get_single_field_name, (self._template.front, self._template.back)))
        is_simple = {*side_names} <= {*note_type.field_names} and not note_type.is_cloze
        is_simple = is_simple and not self._template.visibility_rules.has_revealing_rule
        is_simple = is_simple and not self._template.style_losses.is_possible
        self._side_indices = list(map(note_type.field_names.index, side_names)) if is_simple else []

    def build_draft(
        self, fields: Sequence[str], tags: Sequence[str], card: CardInfo, ordinal: int, report: HtmlConversionReport
    ) -> CardDraft:
        """Return the draft for the card `ordinal` of a standard note. Raise InvalidCardError if it is unusable."""
        if self._side_indices and len(fields) == len(self._note_type.field_names):
            front, back = fields[self._side_indices[0]], fields[self._side_indices[1]]
            if not _SIDE_DEPENDENT_PATTERN.search(front + back):
                question = html_to_markdown(front, report, self._template.visibility_rules)
                if question and (answer := html_to_markdown(back, report)) and answer != question:
                    return CardDraft(question, answer, None, tags)
        fields = list(map(convert_dollar_math, fields)) if self._has_dollar_math else fields
        rendered = self._template.render_card(self._name_fields(fields, tags, card), ordinal + 1, report)
        draft = CardDraft(rendered.question, rendered.answer, tags=tags, hints=rendered.hints, choices=rendered.choices)
        if draft.choices:
            return draft
        if rendered.typed_field:
            _set_typed_answer(draft, rendered.typed_field, rendered.typed_markdown, ordinal + 1)
        if not (draft.answer or draft.accepted_answers):
            draft.answer = join_paragraphs(*draft.hints) or _EMPTY_ANSWER_PLACEHOLDER
            if not draft.hints:
                report.warning_messages.add("Its back is empty, so a placeholder was added.")
        elif draft.answer == draft.question and not draft.is_typed:
            report.warning_messages.add("Its front and back are identical.")
        return draft

    def build_cloze_draft(
        self, fields: Sequence[str], tags: Sequence[str], cards: Mapping[int, CardInfo], report: HtmlConversionReport
    ) -> tuple[CardDraft, set[int]]:
        """Return one draft for the `cards` of a cloze note, by ordinal, and the ordinals that it has.

        Where the template gives the cards different texts, each gets its own section.
        """
        fields = list(map(mask_cloze_delimiters, map(convert_dollar_math, fields) if self._has_dollar_math else fields))
        field_numbers = dict(zip(self._note_type.field_names, map(find_masked_numbers, fields), strict=False))
        numbers = sorted(set().union(*field_numbers.values()))
        if not 0 < len(numbers) <= _MAX_CLOZE_CARD_COUNT:
            raise InvalidCardError(
                f"It is a cloze note with {'too many cloze deletions' if numbers else 'no cloze deletion'}."
            )
        varies_by_card = self._varies_by_card or any(map(field_numbers.get, self._hint_names))
        cards_by_variant: dict[object, RenderedCard] = {}
        cards_by_number, default_card = {}, cards[min(cards)]
        for number in numbers:
            card = cards.get(number - 1, default_card)
            # A cloze filter shows a field only on the cards that have a deletion in it.
            variant = (
                varies_by_card and number,
                self.uses_special_fields and card.deck_name,
                *(number in field for field in field_numbers.values()),
            )
            if variant not in cards_by_variant:
                named_fields = self._name_fields(fields, tags, card)
                cards_by_variant[variant] = self._template.render_card(named_fields, number, report)
            cards_by_number[number] = cards_by_variant[variant]
        draft = _merge_cloze_cards(cards_by_number)
        draft.tags = tags
        return draft, {number - 1 for number in numbers}

    def is_reverse_of(self, other: DraftTemplate, other_draft: CardDraft, fields: Sequence[str]) -> bool:
        """Return whether this template would produce `other_draft`, built by `other`, with its sides swapped."""
        is_swapped = bool(self._side_indices) and self._side_indices[::-1] == other._side_indices
        is_complete = other_draft.answer not in (_EMPTY_ANSWER_PLACEHOLDER, other_draft.question)
        return is_swapped and is_complete and not _SIDE_DEPENDENT_PATTERN.search("".join(fields))

    def _name_fields(self, fields: Sequence[str], tags: Sequence[str], card: CardInfo) -> Fields:
        named_fields = dict(zip(self._note_type.field_names, fields, strict=False))
        if not self.uses_special_fields:
            return named_fields
        special_fields = {
            "Tags": " ".join(tag for tag in tags if not tag.startswith("flag::")),
            "Deck": card.deck_name,
            "Subdeck": card.deck_name.rpartition("::")[2],
            "Type": self._note_type.name,
            "Card": self._template.name,
            "CardID": str(card.id),
            "CardFlag": f"flag{card.flag}",
        }
        return {name: escape(text) for name, text in special_fields.items()} | named_fields


def _get_single_field_name(side: TemplateSide) -> str:
    """Return the name of the field that is all of `side`, apart from `{{FrontSide}}` and a divider, or else ""."""
    names = side.field_names - {"FrontSide"}
    if len(names) != 1 or any(tag.sigil or tag.filters for tag in side.tags):
        return ""
    name = names.pop()
    preamble, *remainder = ANSWER_DIVIDER_PATTERN.split(side.render({name: CLOZE_OPEN}, 1).html)
    return name if "".join([preamble, *remainder]).strip() == CLOZE_OPEN else ""


def _get_expected_text(typed_field: TypedField, number: int) -> str:
    """Return the text with which Anki compares a typed response on the card `number`."""
    html = _SOUND_PATTERN.sub("", typed_field.html)
    if "cloze" in typed_field.modifiers:
        html = ", ".join(dict.fromkeys(list_deleted_texts(mask_cloze_delimiters(html), number)))
    return html_to_plain_text(resolve_deletions(html))


def _get_ignored_differences(typed_fields: Iterable[TypedField]) -> list[str]:
    """Return the differences that all `typed_fields` ignore."""
    modifiers = frozenset.intersection(*(typed_field.modifiers for typed_field in typed_fields))
    return [name for modifier, name in _IGNORED_DIFFERENCES_BY_MODIFIER.items() if modifier in modifiers]


def _set_typed_answer(draft: CardDraft, typed_field: TypedField, markdown: str, number: int) -> None:
    """Make `draft` expect the text of `typed_field`, whose conversion is `markdown`. The rest becomes the solution."""
    expected, answer = _get_expected_text(typed_field, number), draft.answer or markdown
    if not expected:
        draft.answer = answer
        return
    draft.ignored_differences = _get_ignored_differences([typed_field])
    is_whole_answer = answer == markdown and not _UNTYPABLE_MARKUP_PATTERN.search(markdown)
    if is_whole_answer or strip_inline_markup(_MEDIA_LINK_PATTERN.sub("", answer)) == expected:
        draft.answer, draft.is_typed = answer, bool(answer)
    else:
        draft.accepted_answers, draft.answer = [expected], answer
        if strip_inline_markup(markdown) == expected:
            draft.answer = answer.removeprefix(f"{markdown}\n\n").removeprefix(f"{markdown}\\\n")


def _merge_cloze_cards(cards: Mapping[int, RenderedCard]) -> CardDraft:
    """Return the draft whose siblings are `cards`, by cloze number."""
    question = _merge_texts({number: card.question for number, card in cards.items()})
    answer = _merge_texts({number: card.answer for number, card in cards.items()})
    draft = CardDraft(unmask_cloze_delimiters(question), answer, is_cloze=True)
    if any(card.hints for card in cards.values()):
        hint_rows = zip_longest(*(card.hints for card in cards.values()), fillvalue="")
        draft.hints = [_merge_texts(dict(zip(cards, hints, strict=True))) for hints in hint_rows]
    typed_fields = {number: card.typed_field for number, card in cards.items() if card.typed_field}
    if not typed_fields:
        return draft
    expected_texts = dict.fromkeys(cards, "") | {n: _get_expected_text(field, n) for n, field in typed_fields.items()}
    if not any(expected_texts.values()):
        return draft
    draft.ignored_differences = _get_ignored_differences(typed_fields.values())
    draft.is_typed = all(
        text and text == _get_expected_text(TypedField(cards[number].front_html, frozenset({"cloze"})), number)
        for number, text in expected_texts.items()
    )
    if not draft.is_typed:
        answers = {number: serialize_text_answers([text]) for number, text in expected_texts.items()}
        draft.raw_directives = f"@text {_merge_texts(answers, is_inline=True)}"
        if draft.ignored_differences:  # an @ignore without a @text is invalid
            words = " ".join(draft.ignored_differences)
            ignored_words = {number: text and words for number, text in expected_texts.items()}
            draft.raw_directives += f"\n@ignore {_merge_texts(ignored_words, is_inline=True)}"
            draft.ignored_differences = ()
    return draft


def _merge_texts(texts_by_number: Mapping[int, str], *, is_inline: bool = False) -> str:
    """Return the text that all cloze cards share, or else a section for each distinct text."""
    if len(texts := set(texts_by_number.values())) == 1:
        return texts.pop()
    numbers_by_text = defaultdict(list)
    for number, text in texts_by_number.items():
        numbers_by_text[text].append(number)
    sections = (format_section(numbers, text, is_inline=is_inline) for text, numbers in numbers_by_text.items() if text)
    return ("" if is_inline else "\n").join(sections)
