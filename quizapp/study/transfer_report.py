"""The text that reports an import or an export, for the commands and the screens."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
lazy from difflib import SequenceMatcher

from quizapp.collection.transfer.changes import CardChange, ChangeKind
from quizapp.formats.models import ConversionWarning
from quizapp.study.formatting import format_count
from quizapp.typeset import strip_control_characters
lazy from quizapp.collection.transfer.importer import ImportResult

MAX_DISPLAYED_DECK_COUNT = 15
MAX_DISPLAYED_DECK_OPTIONS_COUNT = 5
_CHANGE_HEADINGS = {
    ChangeKind.APPLIED: "Changed in {} (- old text, + new text):",
    ChangeKind.CONFLICT: "Not applied in {}, because your version differs (- earlier text, + the file's text):",
    ChangeKind.EXPORTED: "Not applied in {}, because you exported the card from here (- your card, + Anki's text):",
}


def format_import_summary(result: ImportResult, *, is_dry_run: bool) -> list[str]:
    """Return the lines that give the counts, decks and deck options of `result`."""
    counts = _format_counts(result, is_dry_run=is_dry_run)
    return counts + _format_deck_paths(result.paths_by_deck_name) + _format_deck_options(result.options_by_deck)


def format_card_changes(changes: Sequence[CardChange]) -> Iterator[str]:
    """Yield a text for each kind and deck of `changes`, with a line diff of each whole block."""
    groups = defaultdict(list)
    for change in changes:
        groups[_CHANGE_HEADINGS[change.kind].format(change.deck_name)].append(change)
    for heading, group in groups.items():
        paragraphs = [heading, *("\n".join(_format_line_diff(change.old_text, change.new_text)) for change in group)]
        yield strip_control_characters("\n\n".join(paragraphs))


def format_warnings(warnings: Sequence[ConversionWarning], limit: int) -> list[str]:
    """Return the lines for at most `limit` reasons, with at most `limit` locations each. Skipped items come first."""
    groups = defaultdict(list)
    for warning in sorted(warnings, key=lambda warning: not warning.is_skipped):
        groups["Skipped" if warning.is_skipped else "Simplified", warning.reason].append(warning.location)
    lines = []
    for (outcome, reason), locations in list(groups.items())[:limit]:
        lines += ["", f"{outcome} ({len(locations):,}): {reason}", *(f"  {location}" for location in locations[:limit])]
        if len(locations) > limit:
            lines.append(f"  and {len(locations) - limit:,} more")
    return [strip_control_characters(line) for line in lines]


def _format_line_diff(old_text: str, new_text: str) -> Iterator[str]:
    old_lines, new_lines = old_text.splitlines(), new_text.splitlines()
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if operation == "equal":
            yield from (f"  {line}" for line in old_lines[old_start:old_end])
        else:
            yield from (f"- {line}" for line in old_lines[old_start:old_end])
            yield from (f"+ {line}" for line in new_lines[new_start:new_end])


def _format_counts(result: ImportResult, *, is_dry_run: bool) -> list[str]:
    counts_by_noun = {
        "card": result.added_card_count,
        "schedule": result.scheduling_state_count,
        "review": result.review_count,
        "media file": result.media_file_count,
    }
    phrases = [format_count(count, noun) for noun, count in counts_by_noun.items() if count]
    listing = " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))
    if is_dry_run:
        lines = ["Dry run: nothing was changed.", f"Would import {listing}." if phrases else "No cards would be added."]
        if result.has_history:
            lines.append("Would merge the file's schedules and review history.")
    else:
        lines = [f"Imported {listing}." if phrases else "No cards were added."]
    if result.updated_note_count:
        verb = "Would update" if is_dry_run else "Updated"
        lines.append(f"{verb} from the file: {format_count(result.updated_note_count, 'note')}.")
    if result.replaced_text_path:
        lines.append(f"The replaced text is in {result.replaced_text_path}")
    if unapplied_count := len(result.changes) - result.updated_note_count:
        lines.append(f"Different in the file, but not applied: {format_count(unapplied_count, 'note')}.")
    if result.unchanged_note_count:
        lines.append(f"Already imported, and unchanged: {format_count(result.unchanged_note_count, 'note')}.")
    return lines


def _format_deck_options(options_by_deck: Mapping[str, Mapping[str, object]]) -> list[str]:
    lines = [
        f"Deck options: {deck_name}: {', '.join(f'{key} = {value}' for key, value in options.items())}"
        for deck_name, options in options_by_deck.items()
    ]
    if (omitted_count := len(lines) - MAX_DISPLAYED_DECK_OPTIONS_COUNT) > 0:
        lines[MAX_DISPLAYED_DECK_OPTIONS_COUNT:] = [f"  and {omitted_count:,} more"]
    return lines


def _format_deck_paths(paths_by_name: dict[str, Path]) -> list[str]:
    names = list(paths_by_name)
    if len(names) < 2:
        return [f"Deck: {name}, in {path}" for name, path in paths_by_name.items()]
    lines = [f"{len(names):,} decks, in {paths_by_name[names[0]].parent}:"]
    lines += [f"  {name}" for name in names[:MAX_DISPLAYED_DECK_COUNT]]
    omitted_count = len(names) - MAX_DISPLAYED_DECK_COUNT
    return [*lines, f"  and {omitted_count:,} more"] if omitted_count > 0 else lines
