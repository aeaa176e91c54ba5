"""The changes that Browse makes to cards: their dialogs, and the undo stack that they share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from quizapp.collection.collection import Collection
from quizapp.errors import FatalError, QuizappError
from quizapp.study.card_actions import (
    LogEntryIdsByCard,
    reschedule_cards,
    reset_cards,
    suspend_cards,
    undo_card_action,
    unsuspend_cards,
)
from quizapp.study.card_details import count_cards_and_siblings, list_tags
from quizapp.study.dates import parse_due_date
from quizapp.study.formatting import format_count, format_relative_date
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.screens.dialogs import ConfirmDialog, PromptDialog, run_or_offer_copy
lazy from quizapp.cards.form import parse_tags
lazy from quizapp.collection.editing.cards import delete_cards, move_cards, tag_cards
lazy from quizapp.collection.editing.transaction import EditResult, undo_edit
lazy from quizapp.study.card_editing import CardEditingSession
lazy from quizapp.tui.screens.card_editor import CardEditorScreen

_UNDO_NOTE = "You can undo this until you leave Browse."


class CardChange(NamedTuple):
    """A completed change. `summary` is a phrase such as "Tagged 3 cards"."""

    summary: str
    card_ids: Sequence[int]
    undo: Callable[[], object]
    is_file_edit: bool = False  # otherwise only scheduling states changed
    is_removal: bool = False  # the cards left their rows


class CardChangeController:
    """Changes cards for `screen`, asking first where needed, and calls `on_change(change, is_undo)` after each."""

    def __init__(
        self, screen: BaseScreen, collection: Collection, on_change: Callable[[CardChange, bool], None]
    ) -> None:
        self._screen, self._collection, self._change_callback = screen, collection, on_change
        self._undo_stack: list[CardChange] = []

    def suspend_cards(self, card_ids: Sequence[int]) -> None:
        """Suspend `card_ids`, or unsuspend them if all of them are suspended already."""
        if entry_ids := suspend_cards(self._collection, card_ids):
            self._record_state_change("Suspended", entry_ids)
        else:
            self.unsuspend_cards(card_ids)

    def unsuspend_cards(self, card_ids: Sequence[int]) -> None:
        self._record_state_change("Unsuspended", unsuspend_cards(self._collection, card_ids))

    def reset_cards(self, card_ids: Sequence[int]) -> None:
        def reset() -> None:
            self._record_state_change("Reset", reset_cards(self._collection, card_ids))

        if len(card_ids) == 1:
            reset()
        else:
            heading = f"Reset {format_count(len(card_ids), 'card')} to new?"
            text = f"Their intervals, ease and lapses are cleared. {_UNDO_NOTE}"
            self._screen.app.push_screen(ConfirmDialog(heading, text, "Reset", reset, is_destructive=True))

    def reschedule_cards(self, card_ids: Sequence[int]) -> None:
        today = self._collection.today

        def reschedule(text: str) -> None:
            entry_ids = reschedule_cards(self._collection, card_ids, parse_due_date(text, today))
            self._record_state_change("Rescheduled", entry_ids)

        dialog = PromptDialog(
            f"Set the due date of {format_count(len(card_ids), 'card')}",
            "Set due date",
            reschedule,
            placeholder="7 for a week from now, Friday, or 15 June",
            describe_value=lambda text: format_relative_date(parse_due_date(text, today), today),
        )
        self._screen.app.push_screen(dialog)

    def add_tags(self, card_ids: Sequence[int]) -> None:
        def add(text: str) -> None:
            self._edit_files("Tagged", partial(tag_cards, self._collection, card_ids, parse_tags(text), []))

        self._prompt_for_tags("Add tags to", card_ids, "Add", add, list_tags(self._collection))

    def remove_tags(self, card_ids: Sequence[int]) -> None:
        def remove(text: str) -> None:
            self._edit_files("Untagged", partial(tag_cards, self._collection, card_ids, [], parse_tags(text)))

        if not (tags := list_tags(self._collection, card_ids)):
            raise QuizappError("This card has no tags." if len(card_ids) == 1 else "These cards have no tags.")
        self._prompt_for_tags("Remove tags from", card_ids, "Remove", remove, tags)

    def move_cards(self, card_ids: Sequence[int]) -> None:
        def move(deck_name: str) -> None:
            self._edit_files("Moved", partial(move_cards, self._collection, card_ids, deck_name), is_removal=True)

        def describe_destination(deck_name: str) -> str:
            deck = deck_tree.find_optional_deck(deck_name)
            return f"Move to {deck.name}" if deck else f"Create the deck {deck_name}"

        deck_tree = self._collection.deck_tree
        subject, sibling_note = self._describe_with_siblings(card_ids)
        dialog = PromptDialog(
            f"Move {subject}",
            "Move",
            move,
            text=sibling_note,
            placeholder="An existing deck, or a new name",
            names=[deck.name for deck in deck_tree.root.walk() if deck.name_parts],
            describe_value=describe_destination,
        )
        self._screen.app.push_screen(dialog)

    def delete_cards(self, card_ids: Sequence[int]) -> None:
        subject, sibling_note = self._describe_with_siblings(card_ids)
        text = f"{sibling_note} The text is removed from the deck file, and the history is archived. {_UNDO_NOTE}"
        delete = partial(
            self._edit_files, "Deleted", partial(delete_cards, self._collection, card_ids), is_removal=True
        )
        dialog = ConfirmDialog(f"Delete {subject}?", text.strip(), "Delete", delete, is_destructive=True)
        self._screen.app.push_screen(dialog)

    def edit_card(self, card_id: int, on_unchanged: Callable[[], None]) -> None:
        """Open the card editor. If it closes without saving, call `on_unchanged` instead of `on_change`."""
        session = CardEditingSession.from_card(self._collection, card_id)

        def record_edit() -> None:
            if (result := session.last_edit) and result.card_ids:
                undo = partial(undo_edit, self._collection, result)
                self._record_change(CardChange("Edited the card", result.card_ids, undo, is_file_edit=True))
            else:
                on_unchanged()

        self._screen.app.push_screen(CardEditorScreen(session, record_edit))

    def undo_last_change(self) -> None:
        if not self._undo_stack:
            self._screen.base_app.show_notification("There is nothing to undo.")
            return
        change = self._undo_stack[-1]
        try:
            change.undo()
        except FatalError:
            raise
        except QuizappError as error:
            # The cause may be temporary, so only the user drops the change to reach the earlier ones.
            text = f"{error}\n\nSkipping it keeps the change, and lets you undo the ones before it."
            self._screen.app.push_screen(
                ConfirmDialog(f"Not undone: {change.summary}", text, "Skip", self._undo_stack.pop)
            )
        else:
            self._change_callback(self._undo_stack.pop(), True)

    def _prompt_for_tags(
        self,
        heading_prefix: str,
        card_ids: Sequence[int],
        submit_label: str,
        on_submit: Callable[[str], None],
        tags: Sequence[str],
    ) -> None:
        subject, sibling_note = self._describe_with_siblings(card_ids)
        dialog = PromptDialog(
            f"{heading_prefix} {subject}",
            submit_label,
            on_submit,
            text=sibling_note,
            placeholder="Tags, separated by spaces",
            names=tags,
            is_multiple=True,
        )
        self._screen.app.push_screen(dialog)

    def _describe_with_siblings(self, card_ids: Sequence[int]) -> tuple[str, str]:
        """Return the number of cards that an edit of `card_ids` changes, and a note if some are not selected."""
        card_count, sibling_count = count_cards_and_siblings(self._collection, card_ids)
        if not card_count:
            raise QuizappError("The selected cards are no longer in the collection.")
        note = f"This includes {format_count(sibling_count, 'sibling')} that you did not select."
        return format_count(card_count + sibling_count, "card"), note if sibling_count else ""

    def _record_state_change(self, verb: str, entry_ids: LogEntryIdsByCard) -> None:
        undo = partial(undo_card_action, self._collection, entry_ids)
        self._record_change(CardChange(f"{verb} {format_count(len(entry_ids), 'card')}", list(entry_ids), undo))

    def _edit_files(self, verb: str, edit: Callable[[], EditResult], *, is_removal: bool = False) -> None:
        def edit_and_record() -> None:
            result = edit()
            summary = f"{verb} {format_count(len(result.card_ids), 'card')}"
            summary += f" to {result.deck_name}" if result.deck_name else ""
            undo = partial(undo_edit, self._collection, result)
            self._record_change(CardChange(summary, result.card_ids, undo, is_file_edit=True, is_removal=is_removal))

        run_or_offer_copy(self._screen, self._collection, edit_and_record)

    def _record_change(self, change: CardChange) -> None:
        if change.card_ids:
            self._undo_stack.append(change)
        self._change_callback(change, False)
