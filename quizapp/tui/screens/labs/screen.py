"""The Labs menu, and the screen that runs one lab."""

import asyncio
from functools import partial
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.geometry import Size
from textual.widgets import Static

from quizapp.labs.registry import LAB_REGISTRY, LabInfo
from quizapp.tui.base_screen import BaseScreen, Panel, WideScreenBody
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, MarkdownView
lazy from quizapp.labs.base import Slider
lazy from quizapp.tui.screens.labs.widgets import ControlPanel, LabTableScreen, render_metrics
lazy from quizapp.tui.widgets.plot import PlotWidget

_REDRAW_COOLDOWN_SECONDS = 0.02  # reserved for input after each frame, so that a held key never queues up
_MIN_LEGIBLE_SIZE, _MIN_LARGE_SIZE = (80, 24), (150, 40)
_NUMBER_CHARACTERS_BY_KEY = {character: character for character in "0123456789.e^*/+-"} | {"comma": ","}
_MAX_NUMBER_LENGTH = 20


class LabMenuScreen(BaseScreen):
    """Lists the labs in `LAB_REGISTRY`."""

    HELP_MARKDOWN = """
`quizapp lab NAME` opens a lab by the name on its right.

| Key | |
|---|---|
| ↑ ↓ | Choose a lab |
| Enter | Open it |
| A number | Open that lab |
"""
    DEFAULT_CSS = f"""
    LabMenuScreen WideScreenBody {{ padding: 1 1 0 1; }}
    LabMenuScreen #labs {{ height: auto; }}
    LabMenuScreen #labs Static {{ margin: 0 0 1 2; color: $foreground-muted; }}
    LabMenuScreen VirtualList {{ height: {len(LAB_REGISTRY)}; }}
    LabMenuScreen.-narrow #preview {{ border-top: solid $foreground 20%; border-title-color: $foreground-muted; }}
    LabMenuScreen.-short #preview {{ display: none; }}
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (_MIN_LEGIBLE_SIZE[1], "-tall")]
    BINDINGS = [
        Binding("enter", "open_lab", "Open"),
        *(Binding(str(index + 1), f"open_lab({index})", show=False) for index in range(len(LAB_REGISTRY))),
        Binding("q", "back", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("Labs")
        self._lab_list = VirtualList(_render_lab_row, click_action="open_lab")
        self._preview_panel = Panel("Preview", id="preview")
        self._preview_plot: PlotWidget | None = None

    @override
    def compose_body(self) -> ComposeResult:
        introduction = Static("Figures from the course that you control with the arrow keys or the mouse.")
        yield WideScreenBody(Panel("Labs", introduction, self._lab_list, id="labs"), self._preview_panel)

    def on_mount(self) -> None:
        self._lab_list.set_row_count(len(LAB_REGISTRY))
        self.import_in_background(lambda: (ControlPanel, PlotWidget))

    @on(VirtualList.CursorMoved)
    def _start_preview(self) -> None:
        self.run_worker(self._show_preview(), group="preview", exclusive=True)

    async def _show_preview(self) -> None:
        """Show the initial figure of the lab under the cursor. It is built in a thread, because that imports numpy."""
        lab_info = LAB_REGISTRY[self._lab_list.cursor_index]
        is_large = _is_at_least(self.app.size, *_MIN_LARGE_SIZE)
        await self.wait_for_refresh()
        view = await asyncio.to_thread(lambda: lab_info.create_lab().build_view(is_large))
        if self._preview_plot is None:
            self._preview_plot = PlotWidget()
            if self._preview_panel.is_attached:  # the screen may be closing
                self._preview_panel.mount(self._preview_plot)
        self._preview_plot.set_figure(view.figure)

    def action_open_lab(self, index: int | None = None) -> None:
        if index is not None:
            self._lab_list.move_cursor_to(index)
        self.app.push_screen(LabScreen(LAB_REGISTRY[self._lab_list.cursor_index]))


class LabScreen(BaseScreen):
    """A lab's plot above its controls, metrics and caption."""

    HELP_MARKDOWN = """
**Exact** values are true probabilities and means, not simulated. A **bound** is what a theorem
guarantees; at 1 or more it is vacuous, and guarantees nothing. **Simulated** values come from random
draws, and the same seed gives the same draws.

| Key | |
|---|---|
| ↑ ↓ | Choose a control |
| ← → | Change it; Home and End go to its ends |
| A number, then Enter | Set it exactly, such as 710 or 2^20 |
| Space | Swap the pair under the cursor, in the ghost sample |
| r | Simulate again with a new seed |
| t | The table of values |
| z | Reset the lab |

With the mouse, drag a control or turn the wheel over it. Click a curve to move its marker.
"""
    DEFAULT_CSS = """
    LabScreen { overflow: hidden; align: left top; }
    LabScreen #panel {
        layout: grid;
        grid-size: 2 2;
        grid-columns: 32 1fr;
        grid-rows: 1fr 3;
        max-height: 60%;
    }
    LabScreen ControlPanel {
        height: 100%;
        border-top: blank;
        border-title-color: $foreground;
        border-title-style: bold;
        background: $panel;
    }
    LabScreen #metrics {
        height: 100%;
        padding: 0 1;
        border-left: solid $foreground 40%;
        background: $surface;
        text-wrap: nowrap;
        text-overflow: clip;
    }
    LabScreen #caption { height: 100%; column-span: 2; padding: 0 1; color: $foreground 75%; }
    LabScreen.-large PlotWidget { margin: 1 2; }
    LabScreen.-large #panel { grid-size: 3 1; grid-columns: 2fr 54 3fr; grid-rows: 1fr; padding: 0 1; }
    LabScreen.-large #panel > * {
        column-span: 1;
        padding: 0 1;
        border: round $foreground 25%;
        border-title-color: $foreground;
        border-title-style: bold;
        background: transparent;
    }
    """
    # Typing uses bindings too: a key handler would run ahead of the arrow keys pressed before it.
    BINDINGS = [
        Binding("enter", "submit_number", "Set"),
        Binding("backspace", "delete_character", show=False),
        *(Binding(key, f"type_character({text!r})", show=False) for key, text in _NUMBER_CHARACTERS_BY_KEY.items()),
        Binding("up,k", "select_control(-1)", "Choose", key_display="↑↓"),
        Binding("down,j", "select_control(1)", show=False),
        Binding("right,l", "step_control(1)", "Change", key_display="←→"),
        Binding("left,h", "step_control(-1)", show=False),
        Binding("home", "set_fraction(0)", show=False),
        Binding("end", "set_fraction(1)", show=False),
        Binding("g", "go_to_control(0)", show=False),
        Binding("G", "go_to_control(-1)", show=False),
        Binding("t", "show_table", "Table"),
        Binding("r", "reseed", "Reseed"),
        Binding("space", "swap_pair", "Swap"),
        Binding("z", "reset_lab", show=False),
        Binding("q", "back", show=False),
    ]

    def __init__(self, lab_info: LabInfo) -> None:
        super().__init__()
        self._lab_info, self.lab = lab_info, lab_info.create_lab()
        self._plot, self._control_panel = PlotWidget(), ControlPanel(self.lab.controls)
        self._metrics_view, self._caption = MarkdownView(id="metrics"), Static(id="caption")
        self._metrics_view.border_title, self._caption.border_title = "Results", "Explanation"
        self._is_stale = self._is_cooling_down = False
        self._capabilities = self.lab.is_random, self.lab.can_swap

    @override
    def compose_body(self) -> ComposeResult:
        yield self._plot
        yield Container(self._control_panel, self._metrics_view, self._caption, id="panel")

    def on_mount(self) -> None:
        self.redraw_lab()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_typing = bool(self._control_panel.input_text)
        if action == "type_character":
            return is_typing or str(parameters[0]) in "0123456789."
        return {"reseed": self.lab.is_random, "swap_pair": self.lab.can_swap, "submit_number": is_typing}.get(
            action, True
        )

    def action_type_character(self, character: str) -> None:
        if isinstance(self._control_panel.selected_control, Slider):
            self._set_input_text(self._control_panel.input_text + character)

    def action_delete_character(self) -> None:
        self._set_input_text(self._control_panel.input_text[:-1])

    def action_submit_number(self) -> None:
        text, control = self._control_panel.input_text, self._control_panel.selected_control
        self._set_input_text("")
        if isinstance(control, Slider):
            control.set_value_from_text(text)
            self.request_redraw()

    @override
    def action_back(self) -> None:
        if self._control_panel.input_text:
            self._set_input_text("")
        else:
            super().action_back()

    def action_select_control(self, offset: int) -> None:
        self._control_panel.move_selection(offset)
        self._set_input_text("")

    def action_go_to_control(self, index: int) -> None:
        self._control_panel.selected_control = self._control_panel.controls[index]
        self._set_input_text("")

    def action_step_control(self, direction: int) -> None:
        self._control_panel.selected_control.step(direction)
        self.request_redraw()

    def action_set_fraction(self, fraction: float) -> None:
        self._control_panel.selected_control.set_fraction(fraction)
        self.request_redraw()

    def action_swap_pair(self) -> None:
        self.lab.swap_pair()
        self.request_redraw()

    def action_reseed(self) -> None:
        self.lab.reseed()
        self.request_redraw()

    def action_reset_lab(self) -> None:
        self.lab = self._lab_info.create_lab()
        self.request_redraw()

    def action_show_table(self) -> None:
        settings = [f"{control.label}: {control.value_text}" for control in self.lab.controls]
        summary = " · ".join(filter(None, [*settings, self._seed_text]))
        self.app.push_screen(LabTableScreen(self._lab_info.title, summary, self.lab.build_table()))

    @property
    def _seed_text(self) -> str:
        return f"seed {self.lab.seed}" if self.lab.is_random else ""

    def _set_input_text(self, text: str) -> None:
        was_typing = bool(self._control_panel.input_text)
        self._control_panel.input_text = text[:_MAX_NUMBER_LENGTH]
        self._control_panel.refresh()
        if was_typing != bool(text):
            self.refresh_bindings()

    def request_redraw(self) -> None:
        """Redraw after a change to the lab: at once or, while changes stream in, once per cooldown."""
        self._set_input_text("")
        self._control_panel.set_controls(self.lab.controls)
        self._is_stale = True
        if not self._is_cooling_down:
            self._redraw_if_stale()

    # `@on(PlotWidget.Changed)` would load the lazy imports, and numpy with them, for the menu.
    on_resize = on_plot_widget_changed = on_control_panel_changed = request_redraw

    def _redraw_if_stale(self) -> None:
        self._is_cooling_down = self._is_stale
        if self._is_stale:
            self.redraw_lab()
            self.call_after_refresh(self.set_timer, _REDRAW_COOLDOWN_SECONDS, self._redraw_if_stale)

    def redraw_lab(self) -> None:
        self._is_stale = False
        is_large = _is_at_least(self.app.size, *_MIN_LARGE_SIZE)
        view = self.lab.build_view(is_large)
        self.set_class(is_large, "-large")
        row_count = max(len(self.lab.controls), len(view.metrics)) + 1  # 1 is the heading
        self.query_one("#panel").styles.height = max(row_count, 7) + 2 if is_large else row_count + 3
        size_hint = (
            "" if _is_at_least(self.app.size, *_MIN_LEGIBLE_SIZE) else "best at {}×{}".format(*_MIN_LEGIBLE_SIZE)
        )
        self.title_bar.set_text(
            f"Labs › {self._lab_info.title}", " · ".join(filter(None, (size_hint, self._seed_text)))
        )
        self._plot.set_figure(view.figure)
        self._metrics_view.set_blocks(
            partial(render_metrics, view.metrics, "" if is_large else "Results"), layout=False
        )
        self._caption.update(Content(view.caption), layout=False)
        if self._capabilities != (capabilities := (self.lab.is_random, self.lab.can_swap)):
            self._capabilities = capabilities
            self.refresh_bindings()


def _is_at_least(size: Size, width: int, height: int) -> bool:
    return size.width >= width and size.height >= height


def _render_lab_row(index: int, width: int) -> Content:
    lab = LAB_REGISTRY[index]
    number = (f"{index + 1}  ", "bold $text-accent")
    return Content.assemble(number, (f"{lab.title:<25}", "bold"), f"{lab.description:<37}", (lab.name, MUTED_STYLE))
