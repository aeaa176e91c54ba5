"""The screen of the global settings, and of one deck's options."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from textual.binding import Binding

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.config import DECK_OPTION_KEYS, SettingValue, parse_setting
from quizapp.study.formatting import format_queue_counts
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.settings import SCHEDULER_KEYS, find_setting_origin, forecast_workloads, update_settings
from quizapp.tui.screens.dialogs import PromptDialog
from quizapp.tui.screens.menus import FormScreen, MenuDialog, create_choice_dialog
from quizapp.tui.widgets.markdown import MUTED_STYLE, TextBlock, render_plain_text
from quizapp.tui.widgets.menu_list import MenuItem
lazy from quizapp.scheduling.retention_simulation import SIMULATED_DAY_COUNT
lazy from quizapp.study.retention_forecast import RetentionForecast


class _Field(NamedTuple):
    label: str
    description: str
    deck_description: str = ""  # replaces `description` in a deck's options


_FIELDS = {
    "new_per_day": _Field(
        "New cards per day",
        "The most new cards per day in each top-level deck.",
        "The most new cards per day in this deck and its subdecks together.",
    ),
    "due_per_day": _Field(
        "Maximum reviews per day",
        "The most due cards per day in all decks together. A backlog pauses new cards.",
        "The most due cards per day in this deck and its subdecks together. A backlog pauses new cards.",
    ),
    "scheduler": _Field("Scheduler", "SM-2 multiplies each interval by the card's ease. FSRS predicts your recall."),
    "desired_retention": _Field(
        "Desired retention", "The recall probability at which FSRS makes a card due. A higher one means more reviews."
    ),
    "day_starts_at": _Field(
        "Next day starts at", "The hour, from 0 to 23. An earlier review counts for the day before."
    ),
    "theme": _Field("Theme", "The colors of the app."),
}
_SCHEDULER_LABELS = {"sm2": "SM-2", "fsrs": "FSRS"}


class SettingsScreen(FormScreen):
    """Edits the options of `deck`, or the global settings if it is the root. Each change is saved and applied."""

    HELP_MARKDOWN = """
A change is saved and applied at once. A deck's options also apply to its subdecks, unless they have their own.

| Key | |
|---|---|
| Enter | Change the setting. The scheduler and the retention first show the simulated workload. |
| r | Reset it to the inherited or default value |
"""
    BINDINGS = [Binding("r", "reset_values", "Reset")]

    def __init__(self, collection: Collection, deck: DeckNode) -> None:
        super().__init__(collection, f"Options for {deck.name}" if deck.name_parts else "Settings")
        self._deck = deck
        self._keys = DECK_OPTION_KEYS if deck.name_parts else tuple(_FIELDS)

    def on_mount(self) -> None:
        self._show_settings()

    def action_reset_values(self) -> None:
        self._save_values({self._keys[self.menu_list.cursor_index]: None})

    def _get_value(self, key: str) -> SettingValue:
        value: SettingValue = self.collection.settings.get_value(key, self._deck.name_parts)
        return value

    def _show_settings(self, status: str = "") -> None:
        self.menu_list.set_items([self._build_item(key) for key in self._keys])
        self.show_output(render_plain_text(status, "$text-success"), *self._render_effects())

    def _render_effects(self) -> Iterator[TextBlock]:
        """Yield today's counts under the current settings, and the decks below this one that override them."""
        queue_builder = QueueBuilder(self.collection)
        deck = self._deck if self._deck.name_parts else queue_builder.active_root
        counts = queue_builder.get_counts(deck.get_subtree_deck_ids())
        yield render_plain_text(f"{deck.name or 'All decks'}: {format_queue_counts(counts).lower()}.")
        options_by_deck = self.collection.settings.decks
        lines = [
            f"  {subdeck.name}: "
            + ", ".join(f"{_FIELDS[key].label} {_format_value(key, value)}" for key, value in options.items())
            for subdeck in self._deck.walk()
            if subdeck is not self._deck and (options := options_by_deck.get(subdeck.name))
        ]
        if lines:
            yield render_plain_text("\n".join(["These decks have options of their own:", *lines]), MUTED_STYLE)

    def _build_item(self, key: str) -> MenuItem:
        field, notes = _FIELDS[key], []
        if path := self._deck.name_parts:
            origin = find_setting_origin(self.collection.settings, key, self._deck)
            notes.append("set on this deck" if origin == path else f"from {origin[-1] if origin else 'Settings'}")
        if key == "desired_retention" and self._get_value("scheduler") != "fsrs":
            notes.append("only for FSRS")
        return MenuItem(
            label=field.label,
            value=_format_value(key, self._get_value(key)),
            note=", ".join(notes),
            description=(path and field.deck_description) or field.description,
            on_select=partial(self._edit_setting, key),
        )

    def _edit_setting(self, key: str) -> None:
        if key in SCHEDULER_KEYS:
            self._simulate_workloads({})
        elif key == "theme":
            themes = {name: name for name in sorted(self.app.available_themes, key=lambda name: "quizapp" not in name)}
            self.app.push_screen(
                create_choice_dialog("Theme", themes, self.app.theme, lambda name: self._save_values({key: name}))
            )
        else:
            self.app.push_screen(
                PromptDialog(
                    _FIELDS[key].label,
                    "Save",
                    lambda text: self._save_values({key: parse_setting(key, text, self._deck.name or None)}),
                    text=self.menu_list.selected_item.description,
                    placeholder=str(self._get_value(key)),
                )
            )

    def _simulate_workloads(self, changes: dict[str, SettingValue]) -> None:
        self.run_task(
            "Simulating the workload…",
            lambda collection: forecast_workloads(collection, self._deck, changes),
            lambda result: self._offer_schedulers(*result),
        )

    def _offer_schedulers(self, forecasts: list[RetentionForecast], selected_retention: float | None) -> None:
        """Open a menu of SM-2 and of FSRS at several retentions, with the cursor on `selected_retention`."""
        self._show_settings()
        workloads = {forecast.desired_retention: forecast for forecast in forecasts}
        retentions = list(workloads) or [None, selected_retention or float(self._get_value("desired_retention"))]
        items = [self._build_scheduler_item(retention, workloads.get(retention)) for retention in retentions]
        items.append(MenuItem(label="FSRS at another retention…", on_select=self._prompt_for_retention))
        text = (
            f"The workload is simulated for the next {SIMULATED_DAY_COUNT} days."
            if forecasts
            else "There are no cards to simulate."
        )
        self.app.push_screen(
            MenuDialog("Scheduler and desired retention", items, retentions.index(selected_retention), text=text)
        )

    def _build_scheduler_item(self, retention: float | None, forecast: RetentionForecast | None) -> MenuItem:
        values: dict[str, SettingValue | None] = (
            {"scheduler": "fsrs", "desired_retention": retention} if retention else {"scheduler": "sm2"}
        )
        return MenuItem(
            label=f"FSRS at {_format_value('desired_retention', retention)}" if retention else "SM-2",
            value=f"{forecast.daily_answer_count:7,.1f} reviews per day" if forecast else "",
            note=f"{forecast.mean_recall:.1%} recall" if forecast else "",
            on_select=partial(self._save_values, values),
        )

    def _prompt_for_retention(self) -> None:
        def simulate_retention(text: str) -> None:
            # The screen shows a percentage, so 85 means 85%.
            text += "%" if text.partition(".")[0].isdecimal() and text[0] != "0" and "%" not in text else ""
            self._simulate_workloads(
                {"scheduler": "fsrs", "desired_retention": parse_setting("desired_retention", text)}
            )

        self.app.push_screen(PromptDialog("Desired retention", "Simulate", simulate_retention, text="From 70% to 99%."))

    def _save_values(self, values: dict[str, SettingValue | None]) -> None:
        update_settings(self.collection, self._deck, values)
        if "theme" in values:
            self.app.theme = self.collection.settings.theme
        self._show_settings("✓ Saved.")


def _format_value(key: str, value: SettingValue) -> str:
    match key:
        case "scheduler":
            return _SCHEDULER_LABELS[str(value)]
        case "desired_retention":
            return f"{float(value) * 100:g}%"
        case "day_starts_at":
            return f"{value}:00"
    return f"{value:,}" if isinstance(value, int) else str(value)
