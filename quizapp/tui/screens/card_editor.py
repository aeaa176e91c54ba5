"""The screen that adds cards, or edits one, with a live preview."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, Label, TextArea

from quizapp.cards.form import CardForm, FormKind, parse_tags
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.editing.read_only import ReadOnlyDeckError
from quizapp.collection.media import create_media_resolver
from quizapp.errors import FatalError, QuizappError
from quizapp.study.card_details import list_tags
from quizapp.study.card_editing import MISSING_BLANK_MESSAGE, CardEditingSession, CardPreview
from quizapp.study.formatting import format_count
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.screens.dialogs import Callback, run_or_offer_copy
from quizapp.tui.textual_patches import suspend_app
from quizapp.tui.widgets.card_fields import CardTextArea, KindSelector
from quizapp.tui.widgets.card_preview import render_preview_blocks
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    BlockGroup,
    MarkdownView,
    ScrollPane,
    render_plain_text,
)
from quizapp.tui.widgets.media import MediaGallery
from quizapp.tui.widgets.name_input import DISMISS_COMPLETION_HINT, NameInput

_IDLE_DELAY_SECONDS = 0.3  # a pause in typing, after which the draft is stored and checked for duplicates
_ERROR_STYLE = "$text-error"
_KIND_DESCRIPTIONS = {
    FormKind.BASIC: "One card. Markdown and $LaTeX$ work. Enter moves on, and Ctrl+J starts a new line.",
    FormKind.REVERSED: "Two cards: one asks the question, and one asks the answer.",
    FormKind.TYPED: "One card, whose answer you type in during a review.",
    FormKind.CLOZE: "One card for each [blank]. Ctrl+G makes the selection or the word at the cursor a blank.",
}
_SOURCE_DESCRIPTION = "Write one card as in a deck file, starting with Q: or C:. Ctrl+S saves it."


def create_add_card_screen(collection: Collection, deck: DeckNode | None = None) -> CardEditorScreen:
    """Return a screen that adds cards to `deck`, or to the last used deck if `deck` is the root or None."""
    return CardEditorScreen(CardEditingSession.from_deck(collection, deck))


class CardEditorScreen(BaseScreen):
    """Edits the draft of `session`. It stays open after adding a card, and calls `on_closed` when it closes."""

    HELP_MARKDOWN = """
The card is saved to the Markdown file of its deck. Until then, it is kept as a draft, even if you quit.

| Key | |
|---|---|
| Enter | Move to the answer, and then save |
| Ctrl+S | Save, from any field |
| Ctrl+J | A new line. Two of them start a paragraph. |
| Tab, Shift+Tab | The next field, the previous one |
| Tab, ↑ ↓ | In Deck and Tags: complete the name, or go through the matches. Delete dismisses the completion. |
| Ctrl+T | The next kind: basic, reversed, typed or cloze |
| Ctrl+G | Make the selection (Shift+arrows) or the word at the cursor a blank, or remove a blank |
| Ctrl+R | Switch between the form and the card's source text, which can hold hints, choices and problems |
| Ctrl+E | Edit the source text in your `$EDITOR` |
| Ctrl+Z, Ctrl+Y | Undo and redo in a field |
| Ctrl+O | Open the next image or sound in your viewer |
| PgUp PgDn | Scroll the preview |
| Escape, then Ctrl+X | Discard the draft |
"""
    AUTO_FOCUS = ""
    PINNED_ACTIONS = ("run_external_editor", "back", "help")
    DEFAULT_CSS = """
    CardEditorScreen #body { max-width: 100; padding: 0 1; }
    CardEditorScreen .row { padding-left: 2; }
    CardEditorScreen .row Label { width: 5; color: $foreground-muted; }
    CardEditorScreen .row:focus-within Label { color: $text-primary; text-style: bold; }
    CardEditorScreen .row NameInput, CardEditorScreen .row NameInput:focus { width: 1fr; height: 1; border: none; }
    CardEditorScreen .row NameInput:focus { background: $primary 15%; }
    CardEditorScreen #deck-note { width: auto; padding: 0 1; text-style: none; color: $text-warning; }
    CardEditorScreen #question, CardEditorScreen #answer { max-height: 25vh; }
    CardEditorScreen #source { max-height: 50vh; min-height: 5; }
    CardEditorScreen #status { min-height: 1; padding: 0 2; }
    CardEditorScreen #preview {
        padding-left: 1;
        border: round $foreground 15%;
        border-title-color: $foreground-muted;
    }
    CardEditorScreen.-wide #body { layout: horizontal; max-width: 160; max-height: 34; padding: 1 2; }
    CardEditorScreen.-wide #fields { width: 1fr; margin-right: 2; }
    CardEditorScreen.-wide .row, CardEditorScreen.-wide #status { margin: 1 0; }
    CardEditorScreen.-wide #question, CardEditorScreen.-wide #answer { min-height: 20vh; }
    CardEditorScreen.-wide #source { min-height: 50vh; }
    """
    BINDINGS = [
        Binding("ctrl+s", "save_card", "Save", priority=True),
        Binding("ctrl+g", "toggle_blank", "Blank", priority=True),
        Binding("ctrl+t", "cycle_kind", "Kind", priority=True),
        Binding("ctrl+e", "run_external_editor", "$EDITOR", priority=True),
        Binding("ctrl+r", "toggle_source_mode", "Source", priority=True),
        Binding("ctrl+o", "open_media", show=False, priority=True),
        Binding("ctrl+x", "discard_draft", show=False, priority=True),
        # With priority, the focus moves before any characters that were typed ahead arrive.
        Binding("tab", "complete_or_focus_next", show=False, priority=True),
        Binding("shift+tab", "app.focus_previous", show=False, priority=True),
        Binding("enter", "submit_field", show=False),
        Binding("pageup", "scroll_panes(-5)", show=False, priority=True),
        Binding("pagedown", "scroll_panes(5)", show=False, priority=True),
    ]

    def __init__(self, session: CardEditingSession, on_closed: Callback = lambda: None) -> None:
        super().__init__("Edit card" if session.card else "Add cards")
        self._session, self._closed_callback = session, on_closed
        self._deck_input = NameInput("", session.list_deck_names(), "A deck, or the name of a new one")
        self._tags_input = NameInput("", placeholder="Separated by spaces", is_multiple=True)
        self._deck_input.select_on_focus = True
        self._kind_selector, self._deck_note = KindSelector(), Label(id="deck-note")
        self._question_field = CardTextArea("question", "submit_field")
        self._answer_field = CardTextArea("answer", "submit_field")
        self._source_field = CardTextArea("source")
        self._kind_row = HorizontalGroup(Label("Kind"), self._kind_selector, classes="row")
        self._tags_row = HorizontalGroup(Label("Tags"), self._tags_input, classes="row")
        self._status_view, self._preview_view = MarkdownView(id="status"), MarkdownView()
        self._gallery = MediaGallery()
        # The gallery reloads whenever it gets another resolver.
        self._get_media_resolver = cache(partial(create_media_resolver, session.collection))
        self._preview_pane = ScrollPane(self._preview_view, self._gallery, id="preview", can_focus=False)
        self._preview = self._valid_preview = CardPreview()
        self._message = Content()  # the result of the last command, shown until the draft changes
        self._duplicate_warning = ""
        self._idle_timer: Timer | None = None
        self._is_close_requested = self._is_draft_restored = False
        self._added_count = 0

    @override
    def compose_body(self) -> ComposeResult:
        with Container(id="body"):
            with VerticalGroup(id="fields"):
                yield HorizontalGroup(Label("Deck"), self._deck_input, self._deck_note, classes="row")
                yield from (self._kind_row, self._question_field, self._answer_field, self._source_field)
                yield from (self._tags_row, self._status_view)
            yield self._preview_pane

    def on_mount(self) -> None:
        self._source_field.border_title = "Source"
        self._load_draft()
        for field in (self._question_field, self._answer_field, self._source_field):
            field.history.clear()
        if self._session.is_modified:
            self._is_draft_restored = True
            self._show_message("Restored your unsaved draft. Ctrl+X discards it.", WARNING_STYLE)
        self.load_in_background(self._session.collection, list_tags, self._tags_input.set_names)

    def on_unmount(self) -> None:
        with suppress(QuizappError):  # no screen is left to report it on
            self._session.store_draft()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("toggle_blank", "cycle_kind"):
            return True if self._session.draft.form else None
        if action == "discard_draft":  # with a selection, its key cuts
            has_selection = isinstance(self.focused, TextArea | Input) and bool(self.focused.selected_text)
            return (self._is_close_requested or self._is_draft_restored) and not has_selection
        return True

    @override
    def action_back(self) -> None:
        self._read_fields()
        if self._session.is_modified and not self._is_close_requested:
            self._show_message("Not saved. Ctrl+S saves, Escape keeps a draft, and Ctrl+X discards it.", WARNING_STYLE)
            self._is_close_requested = True
        else:
            self._session.store_draft()
            self._close_editor()

    def action_discard_draft(self) -> None:
        should_close = self._is_close_requested
        self._session.discard_draft()
        self._load_draft()
        if should_close:
            self._close_editor()

    def action_submit_field(self) -> None:
        """Save from the answer and the tags. From a field above them, move to the next text field."""
        self._read_fields()
        if self.focused in (self._answer_field, self._tags_input):
            self.action_save_card()
        elif self.focused is self._question_field and self._session.needs_blank:
            self._show_message(MISSING_BLANK_MESSAGE, WARNING_STYLE)
        else:
            self.set_focus(self._answer_field if self.focused is self._question_field else self._first_field)

    def action_complete_or_focus_next(self) -> None:
        if isinstance(field := self.focused, NameInput) and field.find_completion(field.value):
            field.action_accept_completion()
        else:
            self.focus_next()

    def action_save_card(self) -> None:
        if self.is_active:  # a second Enter may already be queued
            if self.focused is self._deck_input:
                self._deck_input.action_accept_completion()
            self._read_fields()
            run_or_offer_copy(self, self._session.collection, self._save_card)

    def action_open_media(self) -> None:
        self._gallery.open_next_file()

    def action_cycle_kind(self) -> None:
        self._kind_selector.action_cycle_kind(1)

    def action_toggle_blank(self) -> None:
        self._read_fields()
        if self.focused is self._question_field:
            self._question_field.toggle_blank()
            self._kind_selector.set_kind(FormKind.CLOZE)
        else:
            self._show_message("A blank must be in the first field.", WARNING_STYLE)

    def action_toggle_source_mode(self) -> None:
        self._read_fields()
        self._session.toggle_source_mode()
        self._load_draft()

    def action_run_external_editor(self) -> None:
        self._read_fields()
        try:
            with suspend_app(self.app):
                self._session.run_external_editor()
        finally:
            self._load_draft()

    @on(Input.Submitted)
    async def _submit_name_input(self) -> None:
        await self.run_action("submit_field")

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Input.Blurred)
    @on(KindSelector.Changed)
    def _read_fields(self) -> None:
        """Copy the fields to the session's draft."""
        draft = replace(self._session.draft, deck_name=self._deck_input.value)
        if draft.form:
            question, answer = self._question_field.value, self._answer_field.value
            form = CardForm(self._kind_selector.kind, question, answer, parse_tags(self._tags_input.value))
            draft = replace(draft, form=form)
        else:
            draft = replace(draft, source_text=self._source_field.value)
        if draft != self._session.draft:
            self._session.draft = draft
            self._update_preview()
        deck_note = "New deck" if draft.deck_name.strip() and not self._session.find_deck() else ""
        self._deck_note.update(DISMISS_COMPLETION_HINT if self._deck_input.is_completion_pending else deck_note)

    @property
    def _first_field(self) -> CardTextArea:
        return self._question_field if self._session.draft.form else self._source_field

    def _load_draft(self) -> None:
        """Copy the session's draft to the fields, and focus the first one."""
        draft = self._session.draft
        form_widgets: tuple[Widget, ...] = (self._kind_row, self._question_field, self._answer_field, self._tags_row)
        for widget in form_widgets:
            widget.display = draft.form is not None
        self._source_field.display = draft.form is None
        self._deck_input.value = draft.deck_name
        self._deck_input.dismiss_completion()
        if draft.form:
            self._kind_selector.set_kind(draft.form.kind)
            self._question_field.set_text(draft.form.question)
            self._answer_field.set_text(draft.form.answer)
            self._tags_input.value = "".join(f"{tag} " for tag in draft.form.tags)
            self._tags_input.cursor_position = len(self._tags_input.value)
        else:
            self._source_field.set_text(draft.source_text)
        self.set_focus(self._first_field)
        self._update_preview()
        self.refresh_bindings()

    def _save_card(self) -> None:
        session, previous_draft = self._session, self._session.draft
        try:
            session.save_card()
        except FatalError, ReadOnlyDeckError:
            raise
        except QuizappError as error:
            if session.draft != previous_draft:
                self._load_draft()
            if session.needs_blank:
                self.set_focus(self._question_field)
            self._show_message(str(error), _ERROR_STYLE)
            return
        if not session.is_adding:
            self._close_editor()
            return
        self._added_count += len(session.saved_card_ids)
        self.title_bar.set_text("Add cards", f"{format_count(self._added_count, 'card')} added")
        self._deck_input.set_names(session.list_deck_names())
        self._load_draft()
        self._show_message(f"✓ Added to {session.draft.deck_name}.", "$text-success")
        self.load_in_background(session.collection, list_tags, self._tags_input.set_names)

    def _close_editor(self) -> None:
        super().action_back()
        self.base_app.key_debouncer.start_debounce()  # a held Enter would rate the card below
        self._closed_callback()

    def _update_preview(self) -> None:
        session, form = self._session, self._session.draft.form
        is_cloze = form is not None and form.kind is FormKind.CLOZE
        self._question_field.border_title = "Text" if is_cloze else "Question"
        self._answer_field.border_title = "Extra (optional)" if is_cloze else "Answer"
        self._preview = session.build_preview()
        if not self._preview.error_message:  # most errors last only until a bracket is closed
            self._valid_preview = self._preview
        card_count = len(self._preview.cards)
        title = f"Preview: {card_count} cards" if card_count > 1 else "Preview"
        self._preview_pane.border_title = "Preview, before the error" if self._preview.error_message else title
        blocks = list(render_preview_blocks(self._valid_preview))
        if session.conflicting_text:
            heading = render_plain_text("The file now has:", f"bold {WARNING_STYLE}")
            blocks.insert(0, BlockGroup([heading, render_plain_text(session.conflicting_text)]))
        description = _KIND_DESCRIPTIONS[form.kind] if form else _SOURCE_DESCRIPTION
        self._preview_view.set_blocks(*blocks or [render_plain_text(description, MUTED_STYLE)])
        self._is_close_requested = self._is_draft_restored = False
        self._duplicate_warning = self._duplicate_warning if card_count else ""
        self._show_message("")
        if self._idle_timer:
            self._idle_timer.stop()
        self._idle_timer = self.set_timer(_IDLE_DELAY_SECONDS, self._handle_idle_timeout)

    def _handle_idle_timeout(self) -> None:
        deck_file = self._session.find_context_file()
        self._gallery.load_media(
            self._preview.markdown_texts, self._get_media_resolver(deck_file.id) if deck_file else None
        )
        try:
            self._duplicate_warning = self._session.find_duplicate_warning(self._preview.cards)
            self._session.store_draft()
        except QuizappError as error:
            self._message = render_plain_text(str(error), _ERROR_STYLE)
        self._update_status()

    def _show_message(self, text: str, style: str = "") -> None:
        self._message = render_plain_text(text, style)
        self._update_status()

    def _update_status(self) -> None:
        error = render_plain_text(self._preview.error_message, _ERROR_STYLE)
        warning = render_plain_text(self._preview.warning_message or self._duplicate_warning, WARNING_STYLE)
        self._status_view.set_blocks(self._message or error or warning)
