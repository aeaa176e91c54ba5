"""Collect the LaTeX macros of a deck, and expand them in the source of its cards and notes.

Expansion precedes `{{placeholders}}`, so that a value gets the parentheses that its final context requires.
The text of a cloze card is expanded after its deletions are parsed, so that a macro never adds or repeats a blank.
"""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import NamedTuple

from quizapp.cards.diagnostics import DeckError
from quizapp.cards.parsing.syntax import (
    CHOICE_MARKER_REGEX,
    DIRECTIVE_MARKER_REGEX,
    LENIENT_ANSWER_MARKER_REGEX,
    LENIENT_FIELD_MARKER_REGEX,
    is_cloze_block,
    mask_verbatim_spans,
)
from quizapp.typeset.latex.macro_definitions import consume_definitions, may_define_macro
from quizapp.typeset.latex.macros import Macro, MacroExpansionError, MacroTable, find_command_names, uses_macro
from quizapp.typeset.markdown.macros import consume_markdown_definitions, expand_markdown

_FIELD_START_PATTERN = re.compile(
    rf"\n(?:{LENIENT_ANSWER_MARKER_REGEX}|{DIRECTIVE_MARKER_REGEX}|{CHOICE_MARKER_REGEX})"
)
_NON_MARKDOWN_FIELD_PATTERN = re.compile(r"\n@(?!(?:hint|part|slip|order|unit)\b)")
_EMPTY_FIELD_PATTERN = re.compile(rf"\s*(?:{LENIENT_FIELD_MARKER_REGEX}|@\w+|{CHOICE_MARKER_REGEX})\s*")
_PARAGRAPH_PATTERN = re.compile(r"(?:[^\n]+\n?)+")
_OPTIONAL_ARGUMENT_PATTERN = re.compile(r"\\\\|\\(?P<name>[a-zA-Z]+)\[(?P<argument>[^\[\]]*)(?<!\\)\]")


type _NotesByTopic = dict[str, dict[int, str]]  # the notes of each topic, by line number


class DeckMacros(NamedTuple):
    macros: MacroTable  # only those that the cards use, since they are stored with the deck
    overrides_by_topic: dict[str, MacroTable]
    expanded_notes: _NotesByTopic


def collect_deck_macros(
    notes_by_topic: _NotesByTopic, block_texts: list[str], source_macros: MacroTable, errors: list[DeckError]
) -> DeckMacros:
    """Collect the definitions of a deck and expand its notes, appending to `errors` where that exceeds a limit.

    A definition in the notes applies to its topic and later ones, and to earlier ones that have no other.
    A definition in a card applies to other cards only if neither the notes nor `source_macros` define that name.
    """
    current_macros, macros = dict(source_macros), dict(source_macros)
    definitions_by_topic: dict[str, dict[str, Macro]] = {}
    stripped_notes: _NotesByTopic = {}
    for topic, notes in notes_by_topic.items():
        scope = ChainMap[str, Macro]({}, current_macros)
        stripped_notes[topic] = {line: _consume_note_definitions(text, scope) for line, text in notes.items()}
        definitions_by_topic[topic] = dict(scope.maps[0])
        current_macros |= scope.maps[0]
    for definitions in chain(definitions_by_topic.values(), map(_find_card_definitions, block_texts)):
        macros |= {name: macro for name, macro in definitions.items() if name not in macros}
    if not macros:
        return DeckMacros({}, {}, notes_by_topic)

    used_names = find_used_command_names("\n".join(block_texts), [macros, *definitions_by_topic.values()])
    overrides: dict[str, Macro] = {}
    overrides_by_topic: dict[str, MacroTable] = {}
    for topic, definitions in definitions_by_topic.items():
        if definitions:
            overrides = {name: macro for name, macro in (overrides | definitions).items() if macro != macros[name]}
        stripped_notes[topic] = _expand_notes(stripped_notes[topic], ChainMap(overrides, macros), errors)
        if used_overrides := {name: macro for name, macro in overrides.items() if name in used_names}:
            overrides_by_topic[topic] = used_overrides
    used_macros = {name: macro for name, macro in macros.items() if name in used_names}
    return DeckMacros(used_macros, overrides_by_topic, stripped_notes)


def expand_block(text: str, line_number: int, deck_macros: MacroTable) -> tuple[str, MacroTable]:
    """Return the block `text` with its macros expanded, and the macros to apply to its cloze text.

    The block's own definitions override `deck_macros`. Each field keeps its line number.
    Raise DeckError if an expansion exceeds a limit.
    """
    if not (may_define_macro(text) or uses_macro(text, deck_macros)):
        return text, {}
    macros, fields = dict(deck_macros), split_fields(text)
    stripped_fields = [_consume_field_definitions(field, macros) for field in fields]
    expanded_fields: list[str] = []
    for field, stripped_field in zip(fields, stripped_fields, strict=True):
        if stripped_field is None or _NON_MARKDOWN_FIELD_PATTERN.match(field):
            expanded_field = field
        elif not expanded_fields and is_cloze_block(text):
            expanded_field = _escape_optional_arguments(stripped_field, macros)
        else:
            with wrap_expansion_errors(field, line_number):
                expanded_field = expand_markdown(stripped_field, macros)
        if (removed_line_count := field.count("\n") - expanded_field.count("\n")) > 0:
            expanded_field += "\n<!--" + "\n" * (removed_line_count - 1) + "-->"
        expanded_fields.append(expanded_field)
        line_number += field.count("\n")
    return "".join(expanded_fields), macros


@contextmanager
def wrap_expansion_errors(source: str, line_number: int) -> Iterator[None]:
    """Convert a MacroExpansionError to a DeckError at the call in `source`, which starts at `line_number`."""
    try:
        yield
    except MacroExpansionError as error:
        calls = re.finditer(rf"{re.escape(error.command)}(?![a-zA-Z])", source) if error.command else ()
        offset = max((call.start() for call in calls), default=0)  # the earlier ones can be in its definition
        raise DeckError(line_number + source.count("\n", 0, offset), error.reason, error.hint) from None


def _expand_notes(notes: dict[int, str], macros: MacroTable, errors: list[DeckError]) -> dict[int, str]:
    expanded_notes = {line_number: text for line_number, text in notes.items() if text.strip()}
    for line_number, text in expanded_notes.items():
        try:
            with wrap_expansion_errors(text, line_number):
                expanded_notes[line_number] = expand_markdown(text, macros)
        except DeckError as error:
            errors.append(error)
    return expanded_notes


def _consume_note_definitions(notes: str, macros: MutableMapping[str, Macro]) -> str:
    """Add the definitions in `notes` to `macros`, and return `notes` without them.

    As in Pandoc, a paragraph of nothing but definitions needs no math delimiters.
    """
    if not may_define_macro(notes):
        return notes
    segments, offset = [], 0
    for paragraph in _PARAGRAPH_PATTERN.finditer(mask_verbatim_spans(notes)[0]):
        if paragraph[0].startswith("\\") and not consume_definitions(paragraph[0], {}).strip():
            segments.append(consume_markdown_definitions(notes[offset : paragraph.start()], macros))
            consume_definitions(paragraph[0], macros)
            offset = paragraph.end()
    return "".join([*segments, consume_markdown_definitions(notes[offset:], macros)]).strip("\n")


def _find_card_definitions(block_text: str) -> dict[str, Macro]:
    macros: dict[str, Macro] = {}
    for field in split_fields(block_text) if may_define_macro(block_text) else ():
        _consume_field_definitions(field, macros)
    return macros


def find_used_command_names(text: str, tables: Iterable[MacroTable]) -> set[str]:
    """Return the command names in `text`, and those that their definitions in `tables` refer to, transitively."""
    definitions_by_name = defaultdict(list)
    for name, macro in chain.from_iterable(table.items() for table in tables):
        definitions_by_name[name].append(macro)
    names = set(find_command_names(text))
    pending_names = list(names)
    while pending_names:
        for macro in definitions_by_name[pending_names.pop()]:
            new_names = set(find_command_names(f"{macro.body} {macro.default_argument}")) - names
            names |= new_names
            pending_names += new_names
    return names


def split_fields(text: str) -> list[str]:
    """Split the block `text` before each directive, choice and answer."""
    starts = (marker.start() for marker in _FIELD_START_PATTERN.finditer(mask_verbatim_spans(text)[0]))
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


def _consume_field_definitions(field: str, macros: dict[str, Macro]) -> str | None:
    """Return `field` without its definitions, or None if it has nothing else, as in a card that teaches LaTeX."""
    if _NON_MARKDOWN_FIELD_PATTERN.match(field):
        return field
    remainder = consume_markdown_definitions(field, macros)
    return None if remainder != field and _EMPTY_FIELD_PATTERN.fullmatch(remainder) else remainder


def _escape_optional_arguments(cloze_text: str, macros: MacroTable) -> str:
    """Escape the brackets of each optional argument of `macros`, which are LaTeX's own and no blank."""

    def escape_brackets(match: re.Match[str]) -> str:
        macro = macros.get(match["name"] or "")
        has_optional_argument = macro is not None and macro.default_argument is not None
        return rf"\{match['name']}\[{match['argument']}\]" if has_optional_argument else match[0]

    return _OPTIONAL_ARGUMENT_PATTERN.sub(escape_brackets, cloze_text)
