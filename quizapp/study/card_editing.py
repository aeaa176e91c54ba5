"""The card editor's session: previews a draft, warns of duplicates, and saves the draft to a deck."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from quizapp.cards.card import Card, build_cards
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.form import CardForm, FormKind, merge_card_forms, parse_card_form, serialize_card_form
from quizapp.cards.parsing.macro_files import read_source_macros
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings, read_deck_text, split_deck
from quizapp.cards.question import Question
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.editing.cards import add_block, replace_block, validate_tags
from quizapp.collection.editing.inbox import INBOX_DECK_NAME
from quizapp.collection.editing.read_only import is_read_only
from quizapp.collection.editing.transaction import EditResult
from quizapp.collection.external_programs import open_editor
from quizapp.errors import QuizappError
from quizapp.storage.card_lookup import find_card_by_question
from quizapp.storage.cards import StoredCard, read_card
from quizapp.storage.decks import DeckFile
from quizapp.study.card_details import count_cards_and_siblings, list_markdown_texts
from quizapp.study.card_drafts import EditorDraft, read_draft, write_draft
from quizapp.study.formatting import format_count
from quizapp.typeset import untypeset
from quizapp.typeset.latex.macro_definitions import may_define_macro
from quizapp.typeset.latex.macros import find_command_names

MAX_PREVIEW_CARD_COUNT = 5
MISSING_BLANK_MESSAGE = "No blank yet. Press Ctrl+G on the word to hide, or put it in [brackets]."

_PREVIEW_SEED = 1  # fixed, so that a problem's numbers do not change with each key press
_MISSING_ANSWER_PLACEHOLDER = "…"


class EditConflictError(QuizappError):
    """The card changed in its file during the edit. The draft is now based on that version, and can be saved."""


@dataclass(frozen=True, kw_only=True)
class CardPreview:
    """The sibling `cards` of a draft, with the `questions` of the first few, or else an `error_message`."""

    cards: Sequence[Card] = ()
    questions: Sequence[Question] = ()
    markdown_texts: Sequence[str] = ()  # everything that `questions` display
    error_message: str = ""
    warning_message: str = ""


class CardEditingSession:
    """Edits `card`, or adds one card after another if it is None. The interface updates `draft` as the user types."""

    def __init__(self, collection: Collection, card: StoredCard | None, draft: EditorDraft) -> None:
        self.collection, self.card, self.draft = collection, card, draft
        self.conflicting_text = ""  # the file's version of the block, after an `EditConflictError`
        self.is_adding = card is None  # stays false if `card` is deleted during the edit
        self.last_edit: EditResult | None = None  # the result of the last save
        self._default_deck_name = draft.deck_name  # the deck of a new card after `discard_draft`
        self._original_card_count = sum(count_cards_and_siblings(collection, [card.id])) if card else 0
        self._draft_card_id = card.id if card else None
        self._stored_draft = read_draft(collection.paths, self._draft_card_id)
        self._contexts_by_deck_id: dict[int, tuple[DeckSettings, str]] = {}

    @classmethod
    def from_deck(cls, collection: Collection, deck: DeckNode | None) -> Self:
        """Add cards to `deck`, or to the last used deck if `deck` is the root or None. Restore an unsaved draft."""
        session = cls(collection, None, read_draft(collection.paths, None) or EditorDraft(deck_name=INBOX_DECK_NAME))
        deck = deck if deck and deck.name_parts else session.find_deck()
        session._default_deck_name = deck.name if deck and not is_read_only(collection, deck) else INBOX_DECK_NAME
        if not session.is_modified:
            session.discard_draft()
        return session

    @classmethod
    def from_card(cls, collection: Collection, card_id: int) -> Self:
        """Edit `card_id`, restoring an unsaved draft. Raise QuizappError if there is no such card."""
        collection.refresh()
        card = read_card(collection.db, card_id)
        if card is None or card.deck_id not in collection.deck_tree.nodes_by_deck_id:
            raise QuizappError(f"There is no current card with the id {card_id}.")
        return cls(collection, card, read_draft(collection.paths, card_id) or _create_draft(collection, card))

    @property
    def saved_card_ids(self) -> Sequence[int]:
        return self.last_edit.card_ids if self.last_edit else ()

    @property
    def is_modified(self) -> bool:
        """Whether `draft` holds anything that is not saved."""
        if self.card:
            return self.draft.block_text != self.draft.original_text or self._is_moved
        form = self.draft.form or self.draft.with_block_text(self.draft.source_text).form
        return form is None or bool(form.question.strip() or form.answer.strip())

    @property
    def needs_blank(self) -> bool:
        """Whether `draft` is a cloze form in which no blank has been started."""
        form = self.draft.form
        return form is not None and form.kind is FormKind.CLOZE and not _is_complete(form)

    def find_deck(self) -> DeckNode | None:
        """Return the deck that `draft` names, or None if saving would create it."""
        return self.collection.deck_tree.find_deck_by_full_name(self.draft.deck_name.strip())

    def find_context_file(self) -> DeckFile | None:
        """Return the file whose macros and media `draft` refers to. A card that is moved takes those along."""
        deck = self.collection.deck_tree.nodes_by_deck_id.get(self.card.deck_id) if self.card else self.find_deck()
        return deck.files[0] if deck and deck.files else None

    def list_deck_names(self) -> list[str]:
        """Return the names of the decks that can take a card without being copied first."""
        decks = self.collection.deck_tree.root.walk()
        return [deck.name for deck in decks if deck.name_parts and not is_read_only(self.collection, deck)]

    def toggle_source_mode(self) -> None:
        """Switch between the form and the source text. Raise QuizappError if no form can represent that text."""
        if form := self.draft.form:
            is_empty = not (form.question or form.answer or form.tags) and form.kind is FormKind.BASIC
            self.draft = replace(self.draft, form=None, source_text="Q: " if is_empty else self.draft.block_text)
        elif (draft := self.draft.with_block_text(self.draft.source_text)).form:
            self.draft = draft
        else:
            raise QuizappError("The form can show only a valid basic, reversed, typed or cloze card.")

    def run_external_editor(self) -> None:
        """Edit the draft's source text in the user's editor. The deck file does not change."""
        with TemporaryDirectory(prefix="quizapp-") as directory:
            path = Path(directory, "card.md")
            path.write_text(f"{self.draft.block_text}\n", encoding="utf-8")
            try:
                open_editor(path)
            finally:  # the editor may have saved before it failed
                self.draft = self.draft.with_block_text(read_deck_text(path))

    def build_preview(self) -> CardPreview:
        """Build the cards of `draft` with the settings and macros of its deck. A missing answer or blank is allowed."""
        form = self.draft.form
        block_text = replace(self.draft, form=form and _complete_form(form)).block_text
        if not (form.question.strip() if form else self.card or self.is_modified):
            return CardPreview()
        try:
            cards = self._build_cards(block_text)
            questions = [card.ask(_PREVIEW_SEED) for card in cards[:MAX_PREVIEW_CARD_COUNT]]
        except QuizappError as error:
            return CardPreview(error_message=str(error))
        texts = list_markdown_texts(questions)
        warning_message = self._find_warning(len(cards), texts)
        return CardPreview(cards=cards, questions=questions, markdown_texts=texts, warning_message=warning_message)

    def find_duplicate_warning(self, cards: Sequence[Card]) -> str:
        """Return a warning if another card has the question of one of `cards`, and otherwise an empty string."""
        questions = [card.question for card in cards]
        card_id = self.card.id if self.card else None
        row = find_card_by_question(self.collection.db, questions, card_id) if questions else None
        if not (row and (deck := self.collection.deck_tree.nodes_by_deck_id.get(row.deck_id))):
            return ""
        return f"Duplicate: {deck.name} has this question, with the answer {quote_excerpt(row.answer)}."

    def save_card(self) -> None:
        """Write `draft` to its deck, and set `last_edit`. An unmodified card writes nothing.

        After adding a card, `draft` is empty but for its deck, kind and tags. It is kept on any QuizappError.
        """
        if self.card and not self.is_modified:
            return
        self._rebase_draft()
        draft, deck_name = self.draft, self.draft.deck_name.strip()
        if self.needs_blank:
            raise QuizappError(MISSING_BLANK_MESSAGE)
        if draft.form and draft.form.kind is not FormKind.CLOZE and draft.form.question and not draft.form.answer:
            raise QuizappError("The card needs an answer. For a card with [blanks], change its kind to Cloze.")
        validate_tags(draft.form.tags if draft.form else ())
        self._build_cards(draft.block_text)
        if self.card:
            result = replace_block(self.collection, self.card, draft.block_text, deck_name if self._is_moved else None)
            self.discard_draft()
        else:
            result = add_block(self.collection, draft.block_text, deck_name)
            self._default_deck_name = result.deck_name
            next_form = draft.form and CardForm(kind=draft.form.kind, tags=draft.form.tags)
            self.draft = EditorDraft(deck_name=result.deck_name, form=next_form, source_text="" if next_form else "Q: ")
        self.last_edit, self.conflicting_text = result, ""
        if may_define_macro(draft.block_text):
            self._contexts_by_deck_id.clear()
        with suppress(QuizappError):  # the card is saved, and must not be reported as a failure
            self.store_draft()

    def store_draft(self) -> None:
        """Write `draft` to the data directory, so that it survives closing the editor or the app."""
        is_needed = self.is_modified or self.is_adding  # an empty draft records the last used deck
        if (draft := self.draft if is_needed else None) != self._stored_draft:
            write_draft(self.collection.paths, self._draft_card_id, draft)
            self._stored_draft = draft

    def discard_draft(self) -> None:
        """Revert `draft` to `card`, or empty it."""
        self.conflicting_text = ""
        self.draft = (
            _create_draft(self.collection, self.card) if self.card else EditorDraft(deck_name=self._default_deck_name)
        )

    @property
    def _is_moved(self) -> bool:
        """Whether the user has named another deck. A deck that was renamed or copied meanwhile is no such choice."""
        return self.draft.deck_name.strip() != self.draft.original_deck_name

    def _find_warning(self, card_count: int, markdown_texts: Sequence[str]) -> str:
        """Return a warning about a draft that makes `card_count` cards with `markdown_texts`, or an empty string."""
        if self.needs_blank:
            return MISSING_BLANK_MESSAGE
        removed_count = self._original_card_count - card_count
        if removed_count > 0 and (self.draft.form is None or _is_complete(self.draft.form)):
            return f"Saving removes {format_count(removed_count, 'card')} of {self._original_card_count:,}."
        latex = next((latex for text in markdown_texts for latex in untypeset(text)), "")
        return latex and f"The LaTeX {quote_excerpt(latex)} cannot be typeset. Check its spelling and braces."

    def _rebase_draft(self) -> None:
        """Reload `card`. If its block has changed, apply `draft` to that version and raise EditConflictError."""
        if self.card is None:
            return
        draft = self.draft
        self.collection.refresh()
        self.card = read_card(self.collection.db, self.card.id)
        if self.card is None:
            raise EditConflictError("This card is no longer in its file. Save again to add your text as a new card.")
        current = _create_draft(self.collection, self.card)
        deck_name = draft.deck_name if self._is_moved else current.deck_name
        self.draft = draft = replace(draft, deck_name=deck_name, original_deck_name=current.deck_name)
        if current.original_text == draft.original_text:
            return
        self.conflicting_text = current.original_text
        base_form, form = parse_card_form(draft.original_text), parse_card_form(draft.block_text)
        # Only fields are merged, so the draft must differ from its original in nothing else.
        if base_form and form and current.form and serialize_card_form(form, draft.original_text) == draft.block_text:
            self.draft = replace(current, deck_name=deck_name, form=merge_card_forms(base_form, form, current.form))
            advice = "Save again to apply the fields that you edited to that version."
        else:
            self.draft = replace(draft, original_text=current.original_text)
            advice = "Save again to replace that version with yours."
        raise EditConflictError(f"Not saved: this card changed in its file. {advice}")

    def _build_cards(self, block_text: str) -> list[Card]:
        """Return the cards of `block_text`. Raise QuizappError unless it is exactly one valid block."""
        # Reading a large deck is slow, and only macros and problems depend on it.
        needs_deck = "\\" in block_text or self.draft.form is None
        settings, topic = self._get_deck_context() if needs_deck else (DeckSettings(), "")
        try:
            cards = build_cards(CardBlock(block_text, topic, 1), settings)
        except DeckError as error:
            raise QuizappError(error.message if self.draft.form else f"Line {error.line}: {error.message}") from error
        if [block.text for block in split_deck(block_text, "").blocks] != [block_text]:
            raise QuizappError("The text must be one card. Remove the heading, --- line or second card.")
        return cards

    def _get_deck_context(self) -> tuple[DeckSettings, str]:
        """Return the settings of the draft's deck, and the topic that the card has in it."""
        if not (deck_file := self.find_context_file()):
            return DeckSettings(), ""
        if deck_file.id not in self._contexts_by_deck_id:
            path, root = self.collection.get_deck_path(deck_file), self.collection.get_source_root(deck_file.source_id)
            self._contexts_by_deck_id[deck_file.id] = _read_deck_context(path, root)
        settings, last_topic = self._contexts_by_deck_id[deck_file.id]
        return settings, self.card.topic if self.card else last_topic


def _is_complete(form: CardForm) -> bool:
    """Return whether the answer of `form`, or the opening of its first blank, has been typed."""
    if form.kind is FormKind.CLOZE:
        return "[" in form.question or "{{c" in form.question
    return bool(form.answer.strip())


def _complete_form(form: CardForm) -> CardForm:
    """Return `form`, or a basic card with a placeholder answer if it is not complete."""
    return form if _is_complete(form) else replace(form, kind=FormKind.BASIC, answer=_MISSING_ANSWER_PLACEHOLDER)


def _create_draft(collection: Collection, card: StoredCard) -> EditorDraft:
    deck = collection.deck_tree.nodes_by_deck_id.get(card.deck_id)
    deck_name = deck.name if deck else INBOX_DECK_NAME
    draft = EditorDraft(deck_name=deck_name, original_text=card.block_text, original_deck_name=deck_name)
    return draft.with_block_text(card.block_text)


def _read_deck_context(path: Path, root: Path) -> tuple[DeckSettings, str]:
    """Return the settings of the deck at `path`, including its unused macros, and the topic at its end."""
    try:
        text = read_deck_text(path)
    except QuizappError:  # saving reports it
        return DeckSettings(), ""
    source_macros = read_source_macros(path, root)[0]
    # The splitter keeps only the macros that a card uses, so the appended card uses them all.
    commands = " ".join(f"\\{name}" for name in {*source_macros, *find_command_names(text)})
    outline = split_deck(f"{text}\n\nQ: {commands}", "", source_macros)
    return outline.settings, outline.blocks[-1].topic
