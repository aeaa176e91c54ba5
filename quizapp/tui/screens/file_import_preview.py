"""The screen that shows how a file was read, lets the user correct that, imports it and reports the result."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, override

from textual.app import ComposeResult
from textual.binding import Binding

from quizapp.collection.collection import Collection
from quizapp.collection.transfer.importer import ImportResult, import_file
from quizapp.errors import QuizappError
from quizapp.formats.corrections import has_header, list_applicable_options, toggle_header
from quizapp.formats.models import AmbiguousTableError, ImportData, ImportOptions, InputFile
from quizapp.formats.preview import ImportPreview, build_import_preview
from quizapp.formats.reading import SELECTABLE_ROLES, Column, ColumnRole, describe_separator, parse_separator
from quizapp.formats.registry import FORMAT_NAMES, read_input_file
from quizapp.garbage_collection import pause_garbage_collection
from quizapp.study.formatting import format_count
from quizapp.study.settings import reload_settings
from quizapp.tui.base_screen import SCROLL_BINDINGS, BaseScreen, ScreenBody
from quizapp.tui.screens.dialogs import PromptDialog
from quizapp.tui.screens.file_report import render_import_report, render_skip_reasons, render_warnings
from quizapp.tui.screens.menus import FormScreen, create_choice_dialog
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    BlockGroup,
    LabeledBlock,
    MarkdownView,
    ScrollPane,
    TextBlock,
    render_plain_text,
)
from quizapp.tui.widgets.menu_list import MenuItem

_AUTOMATIC_LABEL = "automatic"
_MAX_ROW_COUNT_DIGITS = 9


class _TextOption(NamedTuple):
    """A field of `ImportOptions` that is typed."""

    label: str
    description: str
    parse: Callable[[str], object] = str


def _parse_row_count(text: str) -> int:
    if not text.isdecimal() or len(text) > _MAX_ROW_COUNT_DIGITS:
        raise QuizappError(f"The number of title rows must be a whole number, not {text!r}.")
    return int(text)


_TEXT_OPTIONS = {
    "skipped_row_count": _TextOption("Title rows", "The number of rows above the table.", _parse_row_count),
    "sheet": _TextOption("Worksheet", "The name or number of the only worksheet to import."),
    "separator": _TextOption("Separator", "Between cells: tab, comma, semicolon, pipe or any text.", parse_separator),
    "row_separator": _TextOption("Row separator", "The text between cards, where \\n is a newline.", parse_separator),
    "encoding": _TextOption("Encoding", "Such as utf-8 or windows-1252. Change it if accents look wrong."),
}


class ImportPreviewScreen(FormScreen):
    """Reads the file at `path` again after each change of an option."""

    HELP_MARKDOWN = """
Below the options are the first cards, as they will be imported. Importing a new version of a file updates its deck.

| Key | |
|---|---|
| Enter | Import, or change the option under the cursor |
| r | Reset every option to automatic |
| Shift+↑ ↓ | Scroll the cards |
"""
    ALLOW_PALETTE_NAVIGATION = False
    DEFAULT_CSS = "ImportPreviewScreen MenuList { max-height: 45%; }"
    BINDINGS = [Binding("r", "reset_values", "Reset options")]

    def __init__(self, collection: Collection, path: Path) -> None:
        super().__init__(collection, f"Import {path.name}")
        self._file = InputFile(path)
        self._import_data: ImportData | None = None
        self._preview: ImportPreview | None = None
        self._deck_name: str | None = None

    def on_mount(self) -> None:
        self._read_file(ImportOptions())

    @override
    def show_error(self, error: QuizappError) -> None:
        # No option of a binary file helps with any other error.
        is_correctable = isinstance(error, AmbiguousTableError) or self._file.encoding is not None
        if self._preview or is_correctable or self._file.options != ImportOptions():
            self._show_options()
        else:
            self.menu_list.set_items([MenuItem(label="Choose another file", on_select=self.action_back)])
        super().show_error(error)

    def action_reset_values(self) -> None:
        self._deck_name = None
        self._read_file(ImportOptions())

    def _read_file(self, options: ImportOptions) -> None:
        self._file = file = InputFile(self._file.path, options)
        self._import_data = self._preview = None

        def read_and_preview(_: Collection) -> tuple[ImportData, ImportPreview]:
            with pause_garbage_collection():
                import_data = read_input_file(file)
            return import_data, build_import_preview(file, import_data)

        self.run_task(f"Reading {file.path.name}…", read_and_preview, self._show_preview)

    def _change_options(self, **changes: Any) -> None:
        self._read_file(replace(self._file.options, **changes))

    def _show_preview(self, result: tuple[ImportData, ImportPreview]) -> None:
        self._import_data, self._preview = result
        self._show_options()
        warnings = self._import_data.warnings
        self.show_output(render_skip_reasons(warnings), *_render_sample_cards(self._preview), render_warnings(warnings))

    def _show_options(self) -> None:
        """List the options. The cursor keeps its row, or goes to the first if that row is gone."""
        previous_label = self.menu_list.selected_item.label if self.menu_list.row_count else ""
        items = [*self._build_main_items()]
        for field in list_applicable_options(self._file, self._preview):
            items += self._build_option_items(field)
        labels = [item.label for item in items]
        self.menu_list.set_items(items, labels.index(previous_label) if previous_label in labels else 0)

    def _build_main_items(self) -> Iterator[MenuItem]:
        if not (preview := self._preview):
            return
        skipped = f", skip {preview.skipped_count:,}" if preview.skipped_count else ""
        yield MenuItem(
            label=f"Import {format_count(preview.note_count, 'note')}{skipped}",
            description="If the cards below look right, press Enter. If not, change an option.",
            on_select=self._start_import,
            is_primary=True,
        )
        description = "The name of the deck, or of the parent of several decks."
        dialog = partial(PromptDialog, "Deck", "Use", self._set_deck_name, text=description)
        yield MenuItem(
            label="Deck",
            value=self._deck_name or _AUTOMATIC_LABEL,
            description=description,
            on_select=lambda: self.app.push_screen(dialog(value=self._deck_name or "")),
        )

    def _build_option_items(self, field: str) -> Iterator[MenuItem]:
        options, preview = self._file.options, self._preview
        if field == "header":
            yield MenuItem(
                label="Header row",
                value="Yes" if has_header(options, preview) else "No",
                description="Whether the first row names the columns instead of being a card.",
                on_select=lambda: self._read_file(toggle_header(options, preview)),
            )
        elif field == "column_roles":
            yield from self._build_column_items()
        elif field == "format":
            name = preview.format_name if preview else options.format
            names: dict[str, str | None] = {_AUTOMATIC_LABEL: None, **{name: name for name in FORMAT_NAMES}}
            yield MenuItem(
                label="Format",
                value=name or _AUTOMATIC_LABEL,
                description="The format of the file, if it was detected wrongly.",
                on_select=lambda: self.app.push_screen(
                    create_choice_dialog("Format", names, name, lambda choice: self._change_options(format=choice))
                ),
            )
        else:
            option = _TEXT_OPTIONS[field]
            yield MenuItem(
                label=option.label,
                value=self._format_text_option(field),
                description=option.description,
                on_select=lambda: self.app.push_screen(
                    PromptDialog(
                        option.label,
                        "Use",
                        lambda text: self._change_options(**{field: option.parse(text)}),
                        text=option.description,
                    )
                ),
            )

    def _build_column_items(self) -> Iterator[MenuItem]:
        """Yield a row for each column. A table that was not read has none, so its columns are named instead."""
        readings = self._preview.table_readings if self._preview else ()
        columns: dict[str, Column] = {}
        for column in (column for reading in readings for column in reading.columns):
            columns.setdefault(column.letter, column)
        description = "What this column becomes on each card."
        for letter, column in columns.items():
            yield MenuItem(
                label=f"Column {letter}",
                value=column.role,
                note=" ".join(column.heading.split()),
                description=description,
                on_select=partial(self._choose_column_role, letter, column.role),
            )
        if not columns:
            dialog = partial(PromptDialog, "Column", "Use", self._choose_column_role, text="Its letter or heading.")
            roles = ", ".join(f"{name} = {role}" for name, role in dict(self._file.options.column_roles).items())
            yield MenuItem(
                label="Columns",
                value=roles or _AUTOMATIC_LABEL,
                description="Name a column, and choose what it becomes on each card.",
                on_select=lambda: self.app.push_screen(dialog()),
            )

    def _format_text_option(self, field: str) -> str:
        value, readings = getattr(self._file.options, field), self._preview.table_readings if self._preview else ()
        match field:
            case "encoding":
                value = self._file.encoding
            case "sheet":
                value = ", ".join(reading.sheet_name for reading in readings) or value
            case "separator" | "row_separator":
                value = readings[0].separator if readings and field == "separator" else value
                value = value and describe_separator(value)
        return _AUTOMATIC_LABEL if value in (None, "") else str(value)

    def _choose_column_role(self, column_name: str, current_role: ColumnRole = ColumnRole.QUESTION) -> None:
        def set_role(role: ColumnRole) -> None:
            self._change_options(column_roles=(*self._file.options.column_roles, (column_name, role)))

        roles = {role.value: role for role in SELECTABLE_ROLES}
        self.app.push_screen(create_choice_dialog(f"Column {column_name}", roles, current_role, set_role))

    def _set_deck_name(self, name: str) -> None:
        self._deck_name = name
        self._show_options()

    def _start_import(self) -> None:
        # An import modifies its data, so an attempt after a failure reads the file again.
        import_data, self._import_data = self._import_data, None
        task = partial(import_file, file=self._file, deck_name=self._deck_name, data=import_data)
        self.run_task(f"Importing {self._file.path.name}…", task, self._show_report)

    def _show_report(self, result: ImportResult) -> None:
        self.app.switch_screen(ImportReportScreen(result))
        reload_settings(self.collection)  # the import saves deck options, and its thread had only a copy


class ImportReportScreen(BaseScreen):
    """The result of an import. It closes to Home."""

    DEFAULT_CSS = "ImportReportScreen ScrollPane { margin-left: 2; }"
    BINDINGS = [Binding("enter", "app.home", "Home"), Binding("escape", "app.home", show=False), *SCROLL_BINDINGS]

    def __init__(self, result: ImportResult) -> None:
        super().__init__("Import")
        self._result = result

    @override
    def compose_body(self) -> ComposeResult:
        with ScreenBody():
            yield ScrollPane(MarkdownView(*render_import_report(self._result)), can_focus=False)
            yield ButtonRow(ButtonSpec(label="Go to your decks", caption="Enter", action="app.home", color="success"))

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "help"


def _render_sample_cards(preview: ImportPreview) -> Iterator[TextBlock]:
    for card in preview.sample_cards:
        sides = zip(("Q: ", "A: "), card, strict=True)
        yield BlockGroup(LabeledBlock(render_plain_text(label, MUTED_STYLE), text) for label, text in sides)
