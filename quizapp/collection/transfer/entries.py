"""Convert imported drafts to validated Markdown blocks, and name their decks and deck files."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import cached_property

from quizapp.cards.card import Card, build_cards
from quizapp.cards.deck import BudgetedCardValidator
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings
from quizapp.cards.writer import CardDraft, serialize_draft, serialize_simple_draft
from quizapp.collection.deck_tree import get_natural_sort_key
from quizapp.collection.names import MAX_DECK_NAME_LENGTH
from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.formats.models import ConversionWarning, DraftCardKey, ImportData
from quizapp.typeset import strip_control_characters

_SECOND_CARD_ID_SUFFIX = ".2"

type NamedDrafts = tuple[str, list[CardDraft]]  # a full deck name and the drafts of that deck


@dataclass(slots=True)
class ImportEntry:
    """A draft serialized as a card block.

    A simple draft, whose block parses to exactly its question and answer, skips parsing and has no `cards`.
    """

    block_text: str
    deck_name: str
    draft: CardDraft
    tags: str = ""  # space-separated; set only if `cards` is None
    cards: list[Card] | None = None

    @property
    def card_count(self) -> int:
        return len(self.cards) if self.cards else 1 + self.draft.has_reverse

    @property
    def question_and_answer(self) -> tuple[str, str]:
        if not self.cards:
            return self.draft.question, self.draft.answer
        return self.cards[0].full_text or self.cards[0].question, self.cards[0].answer


class EquivalentBlocks:
    """Maps the block that a table row gives with fewer columns, or without cell formats, to the row's block now."""

    def __init__(self, data: ImportData) -> None:
        self._loaders = data.equivalent_draft_loaders

    def get_current_text(self, block_text: str) -> str:
        """Return the block that `block_text` is equivalent to, or else `block_text`."""
        return _serialize_block(draft) if (draft := self._current_drafts.get(block_text)) else block_text

    @cached_property
    def _current_drafts(self) -> dict[str, CardDraft]:
        pairs = (pair for load_pairs in self._loaders for pair in load_pairs())
        return {_serialize_block(equivalent): draft for equivalent, draft in pairs}


def _serialize_block(draft: CardDraft) -> str:
    return simple_block[0] if (simple_block := serialize_simple_draft(draft)) else serialize_draft(draft).rstrip()


def build_import_entries(decks: Iterable[NamedDrafts], warnings: list[ConversionWarning]) -> list[ImportEntry]:
    """Serialize the drafts of `decks`, dropping repeated @ids. Skip invalid and duplicate cards, adding `warnings`."""
    entries, seen_ids, validator = list[ImportEntry](), set[str](), BudgetedCardValidator()
    for deck_name, drafts in decks:
        seen_block_texts = set[str]()  # only blocks without an @id can be duplicates
        for draft in drafts:
            if draft.id in seen_ids:
                draft.id = None
            elif draft.id:
                seen_ids.add(draft.id)
            try:
                entry = build_import_entry(draft, deck_name)
                if entry.cards:
                    validator.validate(entry.cards[0])
            except DeckError as error:
                warnings.append(build_draft_warning(draft, f"{error.reason}."))
                continue
            if not draft.id:
                if entry.block_text in seen_block_texts:
                    warnings.append(build_draft_warning(draft, "It is a duplicate of an earlier card."))
                    continue
                seen_block_texts.add(entry.block_text)
            entries.append(entry)
    return entries


def build_import_entry(draft: CardDraft, deck_name: str) -> ImportEntry:
    """Serialize `draft`. Raise DeckError if the result is not a valid card."""
    if simple_block := serialize_simple_draft(draft):
        block_text, tags = simple_block
        return ImportEntry(block_text, deck_name, draft, tags)
    block_text = serialize_draft(draft).rstrip()
    return ImportEntry(block_text, deck_name, draft, cards=build_cards(CardBlock(block_text, "", 1), DeckSettings()))


def build_draft_warning(draft: CardDraft, reason: str, *, is_skipped: bool = True) -> ConversionWarning:
    return ConversionWarning(location=quote_excerpt(draft.question), reason=reason, is_skipped=is_skipped)


def assign_deck_names(data: ImportData, root_name: str, *, is_name_explicit: bool) -> list[NamedDrafts]:
    """Return the decks of `data` with their full names."""
    decks = [
        (get_full_deck_name(data, name, root_name, is_name_explicit=is_name_explicit), drafts)
        for name, drafts in data.drafts_by_deck.items()
    ]
    # Anki lists decks, and introduces their new cards, in name order.
    return sorted(decks, key=lambda deck: get_natural_sort_key(deck[0])) if data.has_global_ids else decks


def get_full_deck_name(data: ImportData, name: str, root_name: str, *, is_name_explicit: bool) -> str:
    """Return the name in the collection of the deck `name` of `data`. An unnamed deck gets `root_name`.

    If `is_name_explicit`, `root_name` also replaces the name of a single deck, or becomes the parent of several.
    """
    name, prefix = normalize_deck_name(name), root_name + DECK_NAME_SEPARATOR
    if not name or (is_name_explicit and len(data.drafts_by_deck) == 1):
        return root_name
    return prefix + name if is_name_explicit and not (name + DECK_NAME_SEPARATOR).startswith(prefix) else name


def normalize_deck_name(name: str) -> str:
    """Truncate `name`, and remove its control characters, surrogates, extra whitespace and empty levels."""
    raw_parts = name[:MAX_DECK_NAME_LENGTH].split(DECK_NAME_SEPARATOR)
    parts = (" ".join(strip_control_characters(part).split()) for part in raw_parts)
    return DECK_NAME_SEPARATOR.join(filter(None, parts)).encode(errors="replace").decode()


def preserve_reverse_card_identity(data: ImportData, stored_keys: Container[DraftCardKey]) -> None:
    """Rewrite `data` so that the second card of each note keeps the form it has in `stored_keys`.

    A second card is `@reverse` if it mirrors the first, and otherwise a separate block. An edit in Anki can turn one
    form into the other, and the card would then be matched as new and lose its review history.
    """
    draft_ids = {draft.id for drafts in data.drafts_by_deck.values() for draft in drafts}
    remapped_keys: dict[DraftCardKey, DraftCardKey] = {}
    for drafts in data.drafts_by_deck.values():
        for draft in [draft for draft in drafts if draft.id]:
            second_id = f"{draft.id}{_SECOND_CARD_ID_SUFFIX}"
            reverse_key, separate_key = (f"{draft.id}", "reverse"), (second_id, "")
            if draft.has_reverse and separate_key in stored_keys and reverse_key not in stored_keys:
                draft.has_reverse, remapped_keys[reverse_key] = False, separate_key
                drafts.append(CardDraft(question=draft.answer, answer=draft.question, id=second_id, tags=draft.tags))
            elif (
                second_id in draft_ids
                and reverse_key in stored_keys
                and separate_key not in stored_keys
                and not (draft.has_reverse or draft.is_cloze or draft.accepted_answers)
            ):
                draft.has_reverse, remapped_keys[separate_key] = True, reverse_key
                reason = "Its second card has changed or moved. Here it stays the reverse of the first."
                data.warnings.append(build_draft_warning(draft, reason, is_skipped=False))
    if remapped_keys:
        for drafts in data.drafts_by_deck.values():
            drafts[:] = [draft for draft in drafts if (draft.id, "") not in remapped_keys]
        if data.history:
            data.history.draft_card_keys[:] = [remapped_keys.get(key, key) for key in data.history.draft_card_keys]
