"""The screens that write a file: the export of a deck or of some cards, and a backup."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from quizapp.collection.backups.create import list_skipped_paths, resolve_backup_path
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.transfer.exporter import export_deck, validate_export_path
from quizapp.formats.models import ExportResult
from quizapp.formats.registry import DEFAULT_VARIANT_COUNT
from quizapp.study.formatting import format_count
from quizapp.study.maintenance import (
    SKIPPED_FROM_BACKUP_MESSAGE,
    create_manual_backup,
    has_backup_content,
    list_backup_paths,
)
from quizapp.tui.screens.dialogs import ConfirmDialog, PromptDialog
from quizapp.tui.screens.file_paths import format_path, get_default_directory, parse_path
from quizapp.tui.screens.file_report import render_success, render_warnings
from quizapp.tui.screens.menus import FormScreen, create_choice_dialog
from quizapp.tui.widgets.markdown import MUTED_STYLE, WARNING_STYLE, render_plain_text
from quizapp.tui.widgets.menu_list import MenuItem

_FORMAT_LABELS = {
    ".apkg": "Anki package",
    ".csv": "CSV table",
    ".tsv": "Tab-separated table",
    ".xml": "Moodle XML",
    ".gift": "Moodle GIFT",
}
_UNSAFE_FILE_NAME_PATTERN = re.compile(r"[^\w -]+")
_MAX_FILE_STEM_LENGTH = 60  # characters, which stay under the 255 bytes of a file name
_MAX_LISTED_BACKUP_COUNT = 8


class ExportScreen(FormScreen):
    """Exports `deck`, or only those of its cards that are in `card_ids`, with their siblings."""

    HELP_MARKDOWN = """
An existing file is replaced only after you confirm. A generated problem is exported as several fixed questions.

| Key | |
|---|---|
| Enter | Export, or change the option under the cursor |
| Shift+↑ ↓ | Scroll the report |
"""
    ALLOW_PALETTE_NAVIGATION = False

    def __init__(self, collection: Collection, deck: DeckNode, card_ids: Sequence[int] | None = None) -> None:
        subject = (deck.name or "all decks") if card_ids is None else format_count(len(card_ids), "card")
        super().__init__(collection, f"Export {subject}")
        self._deck, self._card_ids = deck, card_ids
        stem = _UNSAFE_FILE_NAME_PATTERN.sub("-", deck.name if card_ids is None else "cards").strip("- ")
        self._path = get_default_directory() / f"{stem[:_MAX_FILE_STEM_LENGTH] or 'collection'}.apkg"
        self._is_progress_requested = False

    @property
    def _includes_progress(self) -> bool:
        return self._is_progress_requested and self._path.suffix.lower() == ".apkg"

    def on_mount(self) -> None:
        self._show_options()

    def _show_options(self) -> None:
        extension = self._path.suffix.lower()
        items = [
            MenuItem(label="Export", description="Write the file.", on_select=self._request_export, is_primary=True),
            MenuItem(
                label="Format",
                value=_FORMAT_LABELS.get(extension, extension),
                description="An Anki package keeps media. A table opens in a spreadsheet.",
                on_select=self._choose_format,
            ),
            MenuItem(
                label="File",
                value=format_path(self._path),
                description=f"The file to write: {self._path}",
                on_select=self._prompt_for_path,
            ),
        ]
        if extension == ".apkg":
            items.append(
                MenuItem(
                    label="Include progress",
                    value="Yes" if self._includes_progress else "No",
                    description="Your schedule, and the time and rating of every review. Omit it to share the deck.",
                    on_select=self._toggle_progress,
                )
            )
        self.menu_list.set_items(items)

    def _choose_format(self) -> None:
        paths = {f"{label} ({suffix})": self._path.with_suffix(suffix) for suffix, label in _FORMAT_LABELS.items()}
        self.app.push_screen(create_choice_dialog("Format", paths, self._path, self._set_path))

    def _prompt_for_path(self) -> None:
        def set_typed_path(text: str) -> None:
            path = parse_path(text)
            if path.is_dir():
                path /= self._path.name
            self._set_path(path if path.suffix else path.with_suffix(self._path.suffix))

        hint = "A file or a directory. The extension selects the format."
        self.app.push_screen(PromptDialog("Export to", "Use", set_typed_path, text=hint, value=format_path(self._path)))

    def _set_path(self, path: Path) -> None:
        validate_export_path(path)
        self._path = path
        self._show_options()

    def _toggle_progress(self) -> None:
        self._is_progress_requested = not self._is_progress_requested
        self._show_options()

    def _request_export(self) -> None:
        export = partial(
            export_deck,
            deck=self._deck,
            path=self._path,
            variant_count=DEFAULT_VARIANT_COUNT,
            include_scheduling=self._includes_progress,
            card_ids=self._card_ids,
        )
        start_export = partial(self.run_task, "Exporting…", export, self._show_result)
        _confirm_overwrite(self, self._path if self._path.exists(follow_symlinks=False) else None, start_export)

    def _show_result(self, result: ExportResult) -> None:
        self.show_output(
            render_success(f"Exported {format_count(result.card_count, 'card')} to {format_path(self._path)}."),
            render_plain_text(f"Your progress is {'' if self._includes_progress else 'not '}included."),
            render_warnings(result.warnings),
        )


class BackupScreen(FormScreen):
    """Writes a backup to the backups directory or to a chosen path, and lists the latest backups."""

    HELP_MARKDOWN = """
A backup is one zip file with your progress, settings and decks. One is also made automatically each day.
To restore one, on this machine or another, quit and run `quizapp restore FILE`.
"""
    ALLOW_PALETTE_NAVIGATION = False

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection, "Back up")

    def on_mount(self) -> None:
        paths = self.collection.paths
        self.menu_list.set_items(
            [
                MenuItem(
                    label="Back up now",
                    description=f"Save your progress, settings and decks in {format_path(paths.backups_directory)}.",
                    on_select=partial(self._start_backup, None),
                    is_primary=True,
                ),
                MenuItem(
                    label="Back up to another location…",
                    description="Save them elsewhere, such as on an external drive.",
                    on_select=self._prompt_for_path,
                ),
            ]
        )
        if names := [f"  {path.name}" for path in list_backup_paths(paths)[:_MAX_LISTED_BACKUP_COUNT]]:
            self.show_output(render_plain_text("\n".join(["Latest backups:", *names]), MUTED_STYLE))

    def _prompt_for_path(self) -> None:
        def request_backup(text: str) -> None:
            path = resolve_backup_path(self.collection.paths, parse_path(text))
            _confirm_overwrite(self, path if has_backup_content(path) else None, partial(self._start_backup, path))

        directory = format_path(get_default_directory())
        self.app.push_screen(
            PromptDialog("Back up to", "Back up", request_backup, text="A directory or a .zip file.", value=directory)
        )

    def _start_backup(self, output_path: Path | None) -> None:
        def write_backup(collection: Collection) -> tuple[Path, list[Path]]:
            path = create_manual_backup(collection.paths, output_path)
            return path, list_skipped_paths(collection.paths, path, collection.sources_by_id.values())

        self.run_task("Backing up…", write_backup, lambda result: self._show_result(*result))

    def _show_result(self, path: Path, skipped_paths: list[Path]) -> None:
        lines = [SKIPPED_FROM_BACKUP_MESSAGE, *(f"  {format_path(path)}" for path in skipped_paths)]
        self.show_output(
            render_success(f"Saved {format_path(path)}"),
            render_plain_text("\n".join(lines), WARNING_STYLE) if skipped_paths else "",
        )


def _confirm_overwrite(screen: FormScreen, existing_path: Path | None, write_file: Callable[[], object]) -> None:
    """Call `write_file`, after a confirmation if there is an `existing_path` that it would replace."""
    if existing_path is None:
        write_file()
        return
    text = f"{format_path(existing_path)} already exists."
    screen.app.push_screen(ConfirmDialog("Replace the file?", text, "Replace", write_file, is_destructive=True))
