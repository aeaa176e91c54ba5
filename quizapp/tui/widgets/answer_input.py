"""Widgets that take a response: a text input with a live preview, and a list of options."""

from typing import override

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.content import Content
from textual.geometry import Region
from textual.message import Message
from textual.widgets import Input

from quizapp.cards.question import InputType, Question
from quizapp.tui.textual_patches import replace_binding, run_binding_immediately
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    BlockGroup,
    LabeledBlock,
    MarkdownView,
    ScrollPane,
    TextBlock,
    render_plain_text,
    render_text_block,
)
from quizapp.typeset import strip_control_characters
lazy from quizapp.tui.widgets.find_prompt import FindPrompt

# Well above the graders' own limit, so that an overlong response gets the grader's error message.
MAX_INPUT_LENGTH = 5000

# The unselected and the selected marker.
_OPTION_MARKERS = {InputType.SINGLE_CHOICE: ("( )", "(•)"), InputType.MULTIPLE_SELECT: ("[ ]", "[x]")}


class TextInput(Input):
    """A single-line text input. `submit_label` describes Enter in the key binding bar, unless it is empty."""

    DEFAULT_CSS = """
    TextInput, TextInput:focus {
        background: transparent;
        background-tint: transparent;
        padding: 0 1;
        border: round $foreground 30%;
        border-title-color: $foreground-muted;
        border-subtitle-color: $text;
    }
    TextInput:focus { border: round $primary; }
    """

    def __init__(self, submit_label: str, placeholder: str = "", title: str | None = None) -> None:
        super().__init__(placeholder=placeholder, select_on_focus=False)
        self.cursor_blink = False
        self.border_title = title
        replace_binding(self, Binding("enter", "submit", submit_label, show=bool(submit_label)))

    async def on_key(self, event: events.Key) -> None:
        await run_binding_immediately(self, event)

    def on_paste(self, event: events.Paste) -> None:
        # `Input` keeps only the first line, which could change the response's meaning.
        event.text = " ".join(event.text.replace("\t", " ").splitlines())

    @override
    def replace(self, text: str, start: int, end: int) -> None:
        max_length = max(0, MAX_INPUT_LENGTH - len(self.value) + abs(end - start))
        super().replace(strip_control_characters(text[:max_length]), start, end)


class AnswerInput(VerticalGroup):
    """A text input above a preview of the parsed response and the grading rule.

    For a question with options the text input is hidden, leaving the rule and any validation message.
    """

    DEFAULT_CSS = """
    AnswerInput { margin-right: 1; }
    AnswerInput MarkdownView { min-height: 2; max-height: 6; padding: 0 2; }
    """

    def __init__(self, submit_label: str = "Check") -> None:
        super().__init__()
        self.text_input = TextInput(submit_label)
        self._status_view = MarkdownView()
        self._question: Question | None = None
        self._rejected_response: str | None = None

    @override
    def compose(self) -> ComposeResult:
        yield from (self.text_input, self._status_view)

    def set_question(self, question: Question, response: str = "") -> None:
        self._question, self._rejected_response = question, None
        self.text_input.display = question.input_type is InputType.TYPED
        self.text_input.border_subtitle = render_plain_text(question.unit) if question.unit else None
        with self.prevent(Input.Changed):
            self.text_input.value = response
        self.text_input.cursor_position = len(response)
        self.update_response_preview()

    def show_validation_message(self, markdown: str) -> None:
        """Show why the response cannot be graded, until the response changes."""
        self._rejected_response = self.text_input.value
        self._show_status(LabeledBlock(Content.styled("? ", "bold $text-warning"), markdown))

    def update_response_preview(self) -> None:
        """Show how the typed response is parsed, replacing any validation message."""
        if self._question and self.text_input.display and self.text_input.value.strip():
            preview = self._question.preview_response(self.text_input.value)
            self._show_status(render_plain_text(preview.text, "$text-secondary" if preview.is_valid else MUTED_STYLE))
        else:
            self._show_status(Content(" "))

    @on(Input.Changed)
    def _handle_edit(self) -> None:
        if self.text_input.value != self._rejected_response:
            self._rejected_response = None
            self.update_response_preview()

    def _show_status(self, status: TextBlock) -> None:
        grading_rule = render_plain_text(self._question.grading_rule if self._question else "", MUTED_STYLE)
        self._status_view.set_blocks(BlockGroup([status, grading_rule]))


class ChoiceList(MarkdownView, can_focus=True):
    """The options of a single-choice, multiple-select or ordering question. Mount it in a `ScrollPane`."""

    DEFAULT_CSS = "ChoiceList { margin-top: 1; pointer: pointer; }"
    ALLOW_SELECT = False
    BINDINGS = [
        *(Binding(digit, f"type_digit({digit!r})", show=False, priority=True) for digit in "1234567890"),
        Binding("space", "select_option", show=False, priority=True),
        Binding("up,k", "move_cursor(-1)", show=False, priority=True),
        Binding("down,j", "move_cursor(1)", show=False, priority=True),
        Binding("home,g", "go_to_row(0)", show=False, priority=True),
        Binding("end,G", "go_to_row(-1)", show=False, priority=True),
        Binding("backspace", "deselect_last", show=False, priority=True),
    ]

    class Changed(Message):
        """Posted when the selection or the cursor changes."""

    _question: Question
    _selected_indexes: list[int]
    _cursor_index: int | None
    _partial_number: tuple[str, list[int]] | None  # an option number's leading digits, and the selection before them

    @property
    def response(self) -> str:
        """The selected options' numbers, separated by spaces."""
        indexes = self._selected_indexes if self._is_ordering else sorted(self._selected_indexes)
        return " ".join(str(index + 1) for index in indexes)

    def set_question(self, question: Question, response: str = "") -> None:
        self._question, self._cursor_index = question, None
        self._selected_indexes = parse_option_indexes(response)
        self._redraw_options()

    def action_type_digit(self, digits: str) -> None:
        """Select an option by number. A digit that extends the previous one to a valid number replaces its effect."""
        if self._partial_number:
            leading_digits, earlier_selection = self._partial_number
            if int(leading_digits + digits) <= len(self._question.options):
                digits, self._selected_indexes = leading_digits + digits, earlier_selection
        previous_selection = list(self._selected_indexes)
        if int(digits):
            self.action_select_option(int(digits) - 1)
        is_complete = len(digits) == len(format_option_number(self._question, 0))
        self._partial_number = None if is_complete else (digits, previous_selection)

    def action_select_option(self, index: int | None = None) -> None:
        """Select or toggle the option at `index`, which defaults to the cursor's."""
        index = self._cursor_index if index is None else index
        if index is None or index >= len(self._question.options):
            return
        if self._question.input_type is InputType.SINGLE_CHOICE:
            self._selected_indexes = [index]
        elif index in self._selected_indexes:
            self._selected_indexes.remove(index)
        else:
            self._selected_indexes.append(index)
        unselected = (other for other in self._get_display_order() if other not in self._selected_indexes)
        self._apply_change(next(unselected, index) if self._is_ordering else index)

    def action_deselect_last(self) -> None:
        if self._selected_indexes:
            self._apply_change(self._selected_indexes.pop())

    def action_move_cursor(self, offset: int) -> None:
        order = self._get_display_order()
        position = min(offset, 0) if self._cursor_index is None else order.index(self._cursor_index) + offset
        self.action_go_to_row(position)

    def action_find(self) -> None:
        order, options = self._get_display_order(), self._question.options
        start_position = 0 if self._cursor_index is None else order.index(self._cursor_index)

        def get_row_text(position: int) -> str:
            return render_text_block(options[order[position]], self.content_size.width).plain

        self.app.push_screen(FindPrompt(len(order), start_position, get_row_text, self.action_go_to_row))

    def action_go_to_row(self, position: int) -> None:
        """Move the cursor to `position` in display order, wrapping around. In a single choice, this selects it."""
        order = self._get_display_order()
        index = order[position % len(order)]
        if self._question.input_type is InputType.SINGLE_CHOICE:
            self._selected_indexes = [index]
        self._apply_change(index)

    def on_click(self, event: events.Click) -> None:
        for index, region in self._get_option_regions().items():
            if event.y in region.line_range:
                self.action_select_option(index)

    @property
    def _is_ordering(self) -> bool:
        return self._question.input_type is InputType.ORDERING

    def _get_display_order(self) -> list[int]:
        """Return the option indexes from top to bottom. In an ordering question the selected steps come first."""
        ordered = self._selected_indexes if self._is_ordering else []
        return [*ordered, *(index for index in range(len(self._question.options)) if index not in ordered)]

    def _get_option_regions(self) -> dict[int, Region]:
        regions, y = {}, 0
        for index in self._get_display_order():
            height = self._render_option(index)(self.content_size.width).plain.count("\n") + 1
            regions[index] = Region(0, y, 1, height)
            y += height
        return regions

    def _render_option(self, index: int) -> LabeledBlock:
        is_selected = index in self._selected_indexes
        if self._is_ordering:
            marker = f"step {self._selected_indexes.index(index) + 1:<2}" if is_selected else "   ·   "
        else:
            marker = _OPTION_MARKERS[self._question.input_type][is_selected]
        label = Content.assemble(
            ("› " if index == self._cursor_index else "  ", "bold $text-primary"),
            (f"{format_option_number(self._question, index)} ", "bold $text-accent"),
            (f"{marker} ", "bold $text-primary" if is_selected else MUTED_STYLE),
        )
        return LabeledBlock(label, self._question.options[index])

    def _apply_change(self, cursor_index: int) -> None:
        """Move the cursor to `cursor_index`, redraw, scroll the cursor into view and post `Changed`."""
        self._cursor_index = cursor_index
        self._redraw_options()
        region = self._get_option_regions()[cursor_index].translate((0, self.virtual_region.y))
        self.query_ancestor(ScrollPane).scroll_to_region(region)
        self.post_message(self.Changed())

    def _redraw_options(self) -> None:
        self._partial_number = None
        self.set_blocks(BlockGroup(map(self._render_option, self._get_display_order())))


def format_option_number(question: Question, index: int) -> str:
    """Return the number of option `index`. Past nine options it is zero-padded, so typing 1, 2 can only mean 12."""
    return str(index + 1).zfill(len(str(len(question.options))))


def parse_option_indexes(numbers: str) -> list[int]:
    """Return the zero-based indexes of the option `numbers`, which are separated by spaces or commas."""
    return [int(number) - 1 for number in numbers.replace(",", " ").split()]
