"""The base class of the screens that ask one card after another: review, drill and preview."""

from collections.abc import Iterable, Sequence
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from quizapp.cards.grading.base import Verdict
from quizapp.cards.parsing.splitter import Topic
from quizapp.cards.question import InputType
from quizapp.collection.media import MediaResolver
from quizapp.study.attempt import Attempt
from quizapp.tui.base_screen import SCROLL_BINDINGS, BaseScreen
from quizapp.tui.widgets.answer_input import AnswerInput, ChoiceList
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec, ProgressLine
from quizapp.tui.widgets.card_panel import CardArea, CardPanel
from quizapp.tui.widgets.markdown import MIN_TEXT_WIDTH, MarkdownView, ScrollPane, render_text_block
from quizapp.tui.widgets.media import MediaGallery
from quizapp.tui.widgets.question import (
    get_visible_feedback_markdown,
    get_visible_question_markdown,
    render_feedback_blocks,
    render_question_blocks,
)
lazy from quizapp.tui.screens.notes import open_notes_screen
lazy from quizapp.tui.widgets.calculator import open_calculator

CARD_KEYS_HELP = """
| While answering | |
|---|---|
| Space | Show the answer |
| Enter | Check what you typed or picked. If it cannot be read you are told why, with no penalty. |
| 1–9, or ↑ ↓ (j k) and Space | Pick an option, or the next step. Backspace removes the last one. |
| Ctrl+T | A hint |
| Ctrl+N | The notes on this topic |
| Ctrl+L | The calculator |
| Ctrl+O | Open the image or sound in your viewer. Press again for the next. |
| Ctrl+G | Give up and see the answer |
| ↑ ↓ j k PgUp PgDn | Scroll a long card |
"""


class BaseCardScreen(BaseScreen):
    """Takes the user through an `Attempt`.

    Subclasses call `show_attempt` for each card, and implement `build_result_buttons` and `get_note_topics`.
    Bindings need `priority=True` to run in the order typed when keys arrive quickly.
    """

    AUTO_FOCUS = ""
    PINNED_ACTIONS = ("undo", "edit_card", "back", "help")
    DEFAULT_CSS = """
    BaseCardScreen CardPanel { min-height: 22; padding: 0 1 0 2; }
    BaseCardScreen.-wide CardPanel { min-height: 18; padding: 1 2 0 3; border: round $foreground 20%; }
    BaseCardScreen CardPanel { border-subtitle-color: $foreground-muted; }
    BaseCardScreen ProgressLine { margin-right: 1; }
    BaseCardScreen ButtonRow { margin: 1 1 1 0; }
    BaseCardScreen ScrollPane { overflow-y: scroll; }  /* toggling the scrollbar would cost a second layout */
    BaseCardScreen #question, BaseCardScreen #feedback { margin-top: 1; }
    BaseCardScreen #answer-keys { height: 1; padding-left: 2; link-style: none; link-color: $foreground-muted; }
    BaseCardScreen.-wide #answer-keys { margin: 1 0; }
    """
    # The keys for answering differ from card to card, so the panel shows them instead of the key binding bar.
    BINDINGS = [
        Binding("space,enter", "reveal_answer", show=False, priority=True),
        Binding("enter", "submit_choices", show=False, priority=True),
        Binding("enter,space", "press_default_button", show=False, priority=True),
        Binding("ctrl+t", "show_hint", show=False, priority=True),
        Binding("ctrl+g", "give_up", show=False, priority=True),
        Binding("ctrl+l", "open_calculator", show=False, priority=True),
        Binding("ctrl+n", "open_notes", "Notes", priority=True),
        Binding("ctrl+o", "open_media", "Open media", priority=True),
        Binding("f1,question_mark", "help", "Help", key_display="f1"),
        *SCROLL_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__()
        self.attempt: Attempt | None = None
        self.progress_line = ProgressLine()
        self._resolve_media: MediaResolver | None = None
        self._question_view, self._question_gallery = MarkdownView(id="question"), MediaGallery()
        self._feedback_view, self._feedback_gallery = MarkdownView(id="feedback"), MediaGallery()
        self._choice_list, self._answer_input, self._button_row = ChoiceList(), AnswerInput(""), ButtonRow()
        self._answer_keys_view = MarkdownView(id="answer-keys")
        self.panel, self._pane = CardPanel(), ScrollPane(can_focus=False)

    @override
    def compose_body(self) -> ComposeResult:
        with CardArea(), self.panel:
            yield self.progress_line
            with self._pane:
                yield from (self._question_view, self._question_gallery, self._choice_list)
                yield from (self._feedback_view, self._feedback_gallery)
            yield from (self._answer_input, self._answer_keys_view, self._button_row)

    @property
    def typed_response(self) -> str:
        """The text in the answer box, or an empty string if the box does not have the focus."""
        text_input = self._answer_input.text_input
        return text_input.value if self.focused is text_input else ""

    def restore_typed_response(self, response: str) -> None:
        """Put `response` in the answer box, if that has the focus."""
        if self.attempt and self.focused is self._answer_input.text_input:
            self._answer_input.set_question(self.attempt.current_step, response)

    def build_result_buttons(self, attempt: Attempt) -> Sequence[ButtonSpec]:
        """Return the buttons to show once `attempt` is finished. Enter and Space press the default one."""
        raise NotImplementedError

    def get_note_topics(self) -> Sequence[Topic]:
        """Return the topics whose notes explain the current card."""
        raise NotImplementedError

    def show_attempt(self, attempt: Attempt, resolve_media: MediaResolver | None = None) -> None:
        """Show `attempt` from its top, and drop any keys that were typed ahead."""
        if attempt is self.attempt:  # keep a response that is partly typed
            return
        self.attempt, self._resolve_media = attempt, resolve_media
        self._show_current_step(attempt)
        self._pane.reset_scroll()
        self.base_app.key_debouncer.start_debounce()

    def prerender_markdown(self, texts: Iterable[str]) -> None:
        """Typeset `texts` into the cache, so that a later key press does not wait for them."""
        for text in texts:
            render_text_block(text, max(MIN_TEXT_WIDTH, self._question_view.content_size.width))

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        attempt = self.attempt
        match action:
            case "reveal_answer":
                return attempt is not None and not attempt.is_finished and attempt.is_recall
            case "give_up":
                return attempt is not None and not attempt.is_finished and not attempt.is_recall
            case "press_default_button" | "rate_card":
                return attempt is not None and attempt.is_finished
            case "show_hint":
                return attempt is not None and attempt.has_hint
            case "open_notes":
                return attempt is not None
            case "open_media":
                return attempt is not None and bool(self._get_nonempty_galleries())
            case "submit_choices":
                return self.focused is self._choice_list
            case "open_calculator":
                return self.focused is self._answer_input.text_input
        return True

    def action_reveal_answer(self) -> None:
        if self.attempt:
            self.attempt.reveal_answer()
            self._show_current_step(self.attempt)
            self._scroll_to_feedback()

    action_give_up = action_reveal_answer

    async def action_press_default_button(self) -> None:
        await self._button_row.press_default_button()

    def action_submit_choices(self) -> None:
        self._submit_response(self._choice_list.response)

    def action_submit_typed_response(self) -> None:
        self._submit_response(self._answer_input.text_input.value)

    def action_show_hint(self) -> None:
        if self.attempt:
            self.attempt.reveal_next_hint()
            self._show_feedback(self.attempt)
            self._show_controls(self.attempt)
            self._pane.scroll_end_on_layout()
            self.refresh_bindings()

    def action_open_calculator(self) -> None:
        open_calculator(self._answer_input.text_input, allow_bounds=True)

    def action_open_notes(self) -> None:
        open_notes_screen(self.base_app, self.get_note_topics())

    def action_open_media(self) -> None:
        min(self._get_nonempty_galleries(), key=lambda gallery: gallery.open_cycle_count).open_next_file()

    @on(Input.Submitted)
    def _submit_typed_response(self, event: Input.Submitted) -> None:
        if self.focused is self._answer_input.text_input:
            self._submit_response(event.value)

    @on(ChoiceList.Changed)
    def _clear_validation_message(self) -> None:
        self._answer_input.update_response_preview()

    @on(MediaGallery.Loaded)
    def _scroll_to_loaded_media(self) -> None:
        self.panel.refresh(layout=True)
        attempt = self.attempt
        if attempt and attempt.is_finished and not any(render_feedback_blocks(attempt)):
            self._pane.scroll_end_on_layout()  # a cloze deletion may have hidden an image
        self._scroll_to_feedback()

    def _get_nonempty_galleries(self) -> list[MediaGallery]:
        """Return the galleries that have a file to open, the most recently revealed first."""
        return [gallery for gallery in (self._feedback_gallery, self._question_gallery) if gallery.has_media]

    def _submit_response(self, response: str) -> None:
        if self.attempt is None:
            return
        grade_result = self.attempt.submit_response(response)
        if grade_result.verdict is Verdict.REPROMPT:
            self._answer_input.show_validation_message(grade_result.message)
            return
        self._show_current_step(self.attempt)
        self._scroll_to_feedback()
        if self.attempt.is_finished:  # a stray digit would rate the card before the verdict is read
            self.base_app.key_debouncer.start_debounce()

    def _show_current_step(self, attempt: Attempt) -> None:
        step = attempt.current_step
        needs_response = not (attempt.is_finished or attempt.is_recall)
        is_typed = step.input_type is InputType.TYPED
        self._question_view.set_blocks(*render_question_blocks(attempt))
        visible_markdown = get_visible_question_markdown(attempt)
        self._question_gallery.load_media(visible_markdown, self._resolve_media, reserved_row_count=len(step.options))
        self._show_feedback(attempt)
        self._choice_list.display = needs_response and not is_typed
        if needs_response:
            self._answer_input.set_question(step)
            self._choice_list.set_question(step)
        self._show_controls(attempt)
        response_widget = self._answer_input.text_input if is_typed else self._choice_list
        self.set_focus(response_widget if needs_response else None, scroll_visible=False)
        self.refresh_bindings()

    def _show_controls(self, attempt: Attempt) -> None:
        """Show the answer input and its keys directly below the card, or else the buttons at a fixed position."""
        needs_response = not (attempt.is_finished or attempt.is_recall)
        self._answer_input.display = self._answer_keys_view.display = needs_response
        self._button_row.display = not needs_response
        if needs_response:
            self._answer_keys_view.set_blocks(_render_answer_keys(attempt), layout=False)
        elif attempt.is_finished:
            self._button_row.set_buttons(*self.build_result_buttons(attempt))
        else:
            hint = [ButtonSpec(label="Hint", caption="Ctrl+T", action="show_hint", color="accent")] * attempt.has_hint
            self._button_row.set_buttons(
                ButtonSpec(label="Show answer", caption="Space", action="reveal_answer"), *hint
            )
        self.panel.styles.min_height = 0 if needs_response else None
        self.panel.refresh(layout=True)

    def _show_feedback(self, attempt: Attempt) -> None:
        self._feedback_view.set_blocks(*render_feedback_blocks(attempt))
        self._feedback_gallery.load_media(get_visible_feedback_markdown(attempt), self._resolve_media)

    def _scroll_to_feedback(self) -> None:
        attempt = self.attempt
        if attempt and attempt.is_recall and attempt.current_step.is_answer_inline:
            return  # a long solution would push the revealed deletion off the screen
        if attempt and attempt.is_finished and any(render_feedback_blocks(attempt)):
            self._pane.scroll_end_on_layout(keep_visible=self._feedback_view)
        elif attempt and attempt.responses and not attempt.is_finished:
            self._pane.scroll_end_on_layout()


def _render_answer_keys(attempt: Attempt) -> Content:
    """Render the keys for the current step of `attempt`, each of which can be clicked."""
    is_typed = attempt.current_step.input_type is InputType.TYPED
    keys = [
        ("enter", "Check", "submit_typed_response" if is_typed else "submit_choices"),
        *[("^t", "Hint", "show_hint")] * attempt.has_hint,
        ("^g", "Give up", "give_up"),
        *[("^l", "Calculator", "open_calculator")] * (is_typed and attempt.card.is_computed),
    ]
    entries = (f"[bold $text-accent]{key}[/] [@click=screen.{action}]{label}[/]" for key, label, action in keys)
    return Content.from_markup("   ".join(entries))
