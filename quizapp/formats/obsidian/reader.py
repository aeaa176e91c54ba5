"""Reader for a note or a directory of notes."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from quizapp.cards.parsing.escaping import escape_markdown, strip_inline_markup
from quizapp.cards.parsing.fields import MAX_CARD_LENGTH
from quizapp.cards.writer import CardDraft
from quizapp.formats.models import ImportData, InputFile
from quizapp.formats.obsidian.cloze import MARKER_CHARACTERS, InvalidClozeError, build_cloze_drafts, mark_deletions
from quizapp.formats.obsidian.detection import SCHEDULE_MARKER
from quizapp.formats.obsidian.markdown import MarkdownConverter
from quizapp.formats.obsidian.parser import CardKind, NoteCard, ParsedNote, parse_note
from quizapp.formats.obsidian.scheduling import Schedule, build_history, parse_schedule, split_schedules
from quizapp.formats.obsidian.vault import Vault, find_vault_root, list_files

_MAX_CONTEXT_PART_LENGTH = 200
_RESERVED_CHARACTER_PATTERN = re.compile(f"[\0{''.join(MARKER_CHARACTERS)}]")
_DELETED_TEXT_PATTERN = re.compile(r"\{\{c[\d,]+::([^{}]*?)(?:::|\}\})")
_MISSING_EMBED_PATTERN = re.compile(r"\*\(missing: [^\n]{0,300}?\)\*")

type _Siblings = dict[int, tuple[CardDraft, str]]  # a draft and a sibling key, by index in the schedule


class _InvalidCardError(Exception):
    """The message is the reason for the warning."""


def read_obsidian(file: InputFile) -> ImportData:
    """Read the note or directory `file`. Its vault, which may start above it, has the settings and attachments."""
    path = file.path.resolve()
    is_directory = path.is_dir()
    note_paths = [note for note in list_files(path) if note.suffix.lower() == ".md"] if is_directory else [path]
    default_root, reader = path if is_directory else path.parent, _NoteReader()
    find_root = cache(lambda directory: find_vault_root(directory) or default_root)
    open_vault = cache(lambda root: Vault(root, file.options.encoding or "utf-8"))
    for note_path in note_paths:
        reader.add_note(open_vault(find_root(note_path.parent)), note_path, is_explicit=not is_directory)
    data = reader.finish_import()
    if not (data.drafts_by_deck or data.warnings):
        reason = "Obsidian cards are read from notes with a deck tag such as #flashcards. For decks, use `quizapp add`."
        data.add_warning(path.name, reason)
    return data


class _NoteReader:
    """Collects the drafts, schedules and warnings of many notes."""

    def __init__(self) -> None:
        self._data = ImportData(is_edited_in_place=True)
        self._get_converter = cache(lambda vault: MarkdownConverter(vault, self._data.media_loaders))
        self._scheduled_cards: list[tuple[CardDraft, str, Schedule]] = []
        self._drafts_by_question: dict[str, list[CardDraft]] = defaultdict(list)

    def add_note(self, vault: Vault, path: Path, *, is_explicit: bool) -> None:
        """Add the cards of `path` if the plugin would review them, or if the user named it, as `is_explicit` says."""
        settings, relative_path = vault.settings, PurePosixPath(path.relative_to(vault.root).as_posix())
        directory_deck = "::".join(relative_path.parent.parts) if settings.are_directories_decks else ""
        try:
            text = _RESERVED_CHARACTER_PATTERN.sub("", vault.read_note(path))
            # A schedule shows that a note was studied, even if the settings that named its tag are missing.
            is_selected = is_explicit or bool(directory_deck) or SCHEDULE_MARKER in text
            folded_text = text.casefold()
            if not (is_selected or any(tag in folded_text for tag in settings.deck_tags)):
                return
            note = parse_note(text, settings)
            is_studied = note.orphan_schedule_line_numbers or any(card.schedule for card in note.cards)
            if not (is_explicit or directory_deck or is_studied or any(map(settings.is_deck_tag, note.tags))):
                return
            if not is_explicit and settings.is_ignored(relative_path, note.tags):
                if note.cards:
                    self._data.add_warning(str(relative_path), "The plugin's settings ignore this note.")
                return
            for card in note.cards:
                deck_name = directory_deck or next(iter(card.deck_tags), "").replace("/", "::")
                self._add_card(vault, path, note, card, deck_name, f"{relative_path}, line {card.line_number}")
        except ValueError as error:
            self._data.add_warning(str(relative_path), f"The note was not read: {error}.")
            return
        for line_number in note.orphan_schedule_line_numbers:
            reason = "This schedule follows no card. If you changed the separators, import from inside the vault."
            self._data.add_warning(f"{relative_path}, line {line_number}", reason)

    def finish_import(self) -> ImportData:
        """Return the result, after prefixing its topic to each question that occurs under several topics."""
        equivalent_pairs = []
        for drafts in self._drafts_by_question.values():
            if len({draft.topic for draft in drafts}) > 1:
                for draft in drafts:
                    equivalent_pairs.append((replace(draft), draft))
                    draft.question = f"*{escape_markdown(draft.topic)}*\n\n{draft.question}"
        self._data.equivalent_draft_loaders.append(lambda: iter(equivalent_pairs))
        if self._scheduled_cards:
            self._data.history = build_history(self._scheduled_cards)
        return self._data

    def _add_card(self, vault: Vault, path: Path, note: ParsedNote, card: NoteCard, deck: str, location: str) -> None:
        converter, segments = self._get_converter(vault), split_schedules(card.schedule)
        converter.warning_messages.clear()
        try:
            siblings = self._build_siblings(vault, path, note, card, len(segments))
        except (_InvalidCardError, InvalidClozeError) as error:
            self._data.add_warning(location, str(error))
            return
        messages = sorted(converter.warning_messages)
        titles = [path.stem, *(converter.convert_text(heading, note.spans, path) for heading in card.headings)]
        titles = [title for title in titles if title.casefold() not in deck.casefold().split("::")]
        tags = [tag for tag in note.property_tags if not vault.settings.is_deck_tag(tag)] + card.deck_tags[1:]
        for draft in {id(draft): draft for draft, _ in siblings.values()}.values():
            draft.tags = [tag.replace("/", "::") for tag in tags]
            draft.topic = _format_context(titles, draft) if vault.settings.shows_context else ""
            if draft.topic and not draft.is_cloze:
                self._drafts_by_question[draft.question].append(draft)
            self._data.add_draft(draft, deck)
        for index, segment in enumerate(segments):
            try:
                if index in siblings and (schedule := parse_schedule(segment)) != Schedule():
                    self._scheduled_cards.append((*siblings[index], schedule))
            except ValueError, OverflowError:
                messages.append("Its schedule cannot be read, so it is a new card.")
        for message in dict.fromkeys(messages):
            self._data.add_warning(location, message, is_skipped=False)

    def _build_siblings(
        self, vault: Vault, path: Path, note: ParsedNote, card: NoteCard, schedule_count: int
    ) -> _Siblings:
        converter = self._get_converter(vault)
        if len(note.spans.restore_text(card.front + card.back)) > MAX_CARD_LENGTH:
            raise _InvalidCardError(f"It has more than {MAX_CARD_LENGTH:,} characters.")
        if card.kind is CardKind.CLOZE:
            marked = mark_deletions(card.front, note.spans, vault.settings, schedule_count)
            return build_cloze_drafts(converter.convert_text(marked.text, note.spans, path), marked.sequences)
        front, collapsed_text = converter.convert_front(card.front, note.spans, path)
        back = converter.convert_text(card.back, note.spans, path)
        if collapsed_text:
            converter.warning_messages.add("Collapsed text in its question was moved to its answer.")
            back = f"{back}\n\n{collapsed_text}".strip()
        for name, side in (("front", front), ("back", back)):
            if not side:
                raise _InvalidCardError(f"Its {name} is empty.")
            if not _MISSING_EMBED_PATTERN.sub("", side).strip(" \n\\"):
                raise _InvalidCardError(f"Its {name} is only an embedded file that is missing or cannot be imported.")
        draft = CardDraft(front, back, has_reverse=card.kind is CardKind.REVERSED)
        return {0: (draft, ""), 1: (draft, "reverse")} if draft.has_reverse else {0: (draft, "")}


def _format_context(titles: list[str], draft: CardDraft) -> str:
    """Join `titles`, the note's name and the headings above `draft`, except those that contain an answer."""
    if draft.is_cloze:
        answers = _DELETED_TEXT_PATTERN.findall(draft.question)
    else:
        answers = [draft.answer, draft.question] if draft.has_reverse else [draft.answer]
    answer_words = [_join_words(answer) for answer in answers]
    parts = (_make_printable(strip_inline_markup(title))[:_MAX_CONTEXT_PART_LENGTH] for title in titles)
    safe_parts = [part for part in parts if part and not any(words in _join_words(part) for words in answer_words)]
    return " › ".join(dict.fromkeys(safe_parts))


def _join_words(text: str) -> str:
    """Return the words of `text` between spaces, so that a substring test matches whole words."""
    return f" {' '.join(re.findall(r'\w+', text.casefold()))} "


def _make_printable(name: str) -> str:
    """Replace the surrogates that stand for undecodable bytes in a file `name`."""
    return name.encode(errors="replace").decode()
