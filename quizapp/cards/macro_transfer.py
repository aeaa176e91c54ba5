"""Keep the meaning of the LaTeX macros in a deck's cards when blocks are moved into it or removed from it."""

from collections.abc import Mapping

from quizapp.cards.card import build_cards
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.editing import DeckEditError, DeckText, EditedDeck
from quizapp.cards.macro_inlining import inline_macros
from quizapp.cards.parsing.macros import find_used_command_names
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings, normalize_deck_text
from quizapp.cards.parsing.syntax import VerbatimKind, iter_verbatim_spans
from quizapp.typeset.latex.macro_definitions import format_definition
from quizapp.typeset.latex.macros import Macro, find_command_names


def render_with_macros(deck: DeckText, settings_by_moved_index: Mapping[int, DeckSettings]) -> EditedDeck:
    """Render `deck`, so that each card reads as it did. A moved block had the settings in `settings_by_moved_index`.

    A definition that the deck lacks is added to it. If that name has another meaning there, the card gets its macros
    expanded instead. Raise DeckEditError if neither is enough.
    """

    def find_altered_blocks(edited: EditedDeck) -> dict[int, DeckSettings]:
        """Return the previous settings of each block that reads differently in `edited`, by index."""
        return {
            index: previous_settings
            for index, block in zip(edited.block_indices, edited.outline.blocks, strict=True)
            if "\\" in block.text
            and (previous_settings := settings_by_moved_index.get(index, deck.outline.settings))
            != edited.outline.settings
            and _expand_block(block, previous_settings) != _expand_block(block, edited.outline.settings)
        }

    if not (altered_blocks := find_altered_blocks(edited := deck.render())):
        return edited
    if missing_macros := _find_missing_macros(deck, edited, altered_blocks, settings_by_moved_index):
        deck.prepend_notes("\n".join(format_definition(name, macro) for name, macro in missing_macros.items()))
        altered_blocks = find_altered_blocks(deck.render())
    for index, previous_settings in altered_blocks.items():
        block = deck.get_block(index)
        deck.replace_block(index, _append_lost_comments(_expand_block(block, previous_settings), block.text))
    for index in find_altered_blocks(edited := deck.render()):
        raise DeckEditError(f"it redefines a LaTeX command that {quote_excerpt(deck.get_block(index).text)} uses")
    return edited


def _find_missing_macros(
    deck: DeckText,
    edited: EditedDeck,
    settings_by_index: Mapping[int, DeckSettings],
    settings_by_moved_index: Mapping[int, DeckSettings],
) -> dict[str, Macro]:
    """Return the macros that the blocks in `settings_by_index` use, and that `deck` can define without a conflict."""
    builtin_names = set(find_command_names(deck.original_text)) - deck.outline.settings.macros.keys()
    for index, settings in settings_by_moved_index.items():
        builtin_names |= set(find_command_names(deck.get_block(index).text)) - settings.macros.keys()
    reserved_names = builtin_names | edited.outline.settings.macros.keys()
    missing_macros: dict[str, Macro] = {}
    for index, settings in settings_by_index.items():
        block = deck.get_block(index)
        macros = settings.get_macros(block.topic)
        names = (find_used_command_names(block.text, [macros]) & macros.keys()) - reserved_names
        missing_macros |= {name: macros[name] for name in sorted(names)}
    return missing_macros


def _append_lost_comments(expanded_text: str, original_text: str) -> str:
    """Return `expanded_text` followed by each comment of `original_text` that the expansion removed."""
    spans = (span for span in iter_verbatim_spans(original_text) if span.kind is VerbatimKind.COMMENT)
    comments = (original_text[span.start : span.end] for span in spans)
    lost_comments = (comment for comment in comments if comment not in expanded_text)
    return normalize_deck_text("\n".join([expanded_text.rstrip(), *lost_comments]))


def _expand_block(block: CardBlock, settings: DeckSettings) -> str:
    try:
        return inline_macros(block, settings, build_cards(block, settings))[0]
    except DeckError:
        return block.text
