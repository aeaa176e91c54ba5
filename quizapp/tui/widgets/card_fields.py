"""The input widgets of the card editor."""

from collections.abc import Iterator
from typing import override

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import TextArea

from quizapp.cards.cloze_editing import toggle_deletion
from quizapp.cards.form import FormKind
from quizapp.files import normalize_newlines
from quizapp.tui.textual_patches import run_binding_immediately
from quizapp.tui.widgets.bars import find_item_at
from quizapp.tui.widgets.markdown import MUTED_STYLE
from quizapp.typeset import strip_control_characters


class CardTextArea(TextArea):
    """A field of a card. Ctrl+J inserts a newline. So does Enter, unless it runs the screen's `enter_action`."""

    DEFAULT_CSS = """
    CardTextArea, CardTextArea:focus {
        height: auto;
        background: transparent;
        border: round $foreground 30%;
        border-title-color: $foreground-muted;
    }
    CardTextArea:focus { border: round $primary; border-title-color: $text-primary; }
    """

    def __init__(self, id: str, enter_action: str = "") -> None:
        super().__init__(highlight_cursor_line=False, id=id)
        self.cursor_blink = False
        self._enter_action = enter_action
        self._assigned_text = self._displayed_text = ""

    @property
    def value(self) -> str:
        """The text. Until it is edited, it keeps the characters that `TextArea` turns into newlines, such as U+2028."""
        return self._assigned_text if self.text == self._displayed_text else self.text

    def set_text(self, text: str) -> None:
        """Replace the text, if it differs, as an edit that Ctrl+Z undoes. The cursor moves to the end."""
        if text != self.text:
            self.history.checkpoint()
            self.replace(text, (0, 0), self.document.end, maintain_selection_offset=False)
        self._assigned_text, self._displayed_text = text, self.text

    def toggle_blank(self) -> None:
        """Make the selection or the word at the cursor a cloze deletion, or remove the deletion at the cursor."""
        start, end = (len(self.get_text_range((0, 0), location)) for location in sorted(self.selection))
        text, cursor_offset = toggle_deletion(self.text, start, end)
        self.set_text(text)
        head = text[:cursor_offset]
        self.move_cursor((head.count("\n"), len(head.rpartition("\n")[2])))

    async def on_key(self, event: events.Key) -> None:
        # A binding would run out of order with the characters typed around it.
        if event.key == "enter" and self._enter_action:
            event.stop().prevent_default()
            await self.screen.run_action(self._enter_action)
        elif event.key == "ctrl+j":
            event.stop().prevent_default()
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        else:
            await run_binding_immediately(self, event)

    def on_paste(self, event: events.Paste) -> None:
        event.text = strip_control_characters(normalize_newlines(event.text))


class KindSelector(Widget, can_focus=True):
    """A row of the card kinds, one of which is selected."""

    DEFAULT_CSS = "KindSelector { height: 1; width: 1fr; text-wrap: nowrap; pointer: pointer; }"
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("left,h,k", "cycle_kind(-1)", show=False),
        Binding("right,l,j,space", "cycle_kind(1)", show=False),
    ]

    class Changed(Message):
        """Posted when `kind` changes."""

    kind = FormKind.BASIC

    def set_kind(self, kind: FormKind) -> None:
        if kind is not self.kind:
            self.kind = kind
            self.refresh()
            self.post_message(self.Changed())

    def action_cycle_kind(self, offset: int) -> None:
        kinds = list(FormKind)
        self.set_kind(kinds[(kinds.index(self.kind) + offset) % len(kinds)])

    def on_click(self, event: events.Click) -> None:
        widths = ((kind, label.cell_length) for kind, label in zip(FormKind, self._render_labels(), strict=True))
        self.set_kind(find_item_at(event.x, widths) or self.kind)

    @override
    def render(self) -> Content:
        return Content().join(self._render_labels())

    def _render_labels(self) -> Iterator[Content]:
        selected_style = "bold $text-primary on $primary 25%" if self.has_focus else "bold $text-primary"
        for kind in FormKind:
            marker, style = ("(•)", selected_style) if kind is self.kind else ("( )", MUTED_STYLE)
            yield Content.styled(f" {marker} {kind.title()} ", style)
