"""Add or remove a cloze deletion in the text of a card that is being edited."""

import re
from contextlib import suppress
from typing import NamedTuple

from quizapp.cards.cloze import ClozeDeletion, ClozeText, find_cloze_numbers
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.errors import QuizappError

# Combining marks and the scripts of India need the explicit ranges, because `\w` omits their vowel signs.
_WORD_CHARACTER_REGEX = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]"
_WORD_PATTERN = re.compile(rf"\\?{_WORD_CHARACTER_REGEX}+(?:[-.'’]{_WORD_CHARACTER_REGEX}+)*")


class EditedText(NamedTuple):
    text: str
    cursor_offset: int


def toggle_deletion(text: str, start: int, end: int) -> EditedText:
    """Remove the deletion that contains `text[start:end]`, or else make that range a deletion.

    An empty range stands for the word at that offset. Raise QuizappError if the range cannot be a deletion.
    """
    deletions = _find_deletions(text)
    for deletion in reversed(deletions):
        if deletion.start <= start and end <= deletion.end:
            head = text[: deletion.start] + text[deletion.text_start : deletion.text_end]
            return EditedText(head + text[deletion.end :], len(head))
    if start == end:
        words = (word.span() for word in _WORD_PATTERN.finditer(text) if word.start() <= start <= word.end())
        start, end = next(words, (start, end))
    selection = text[start:end]
    if not selection.strip():
        raise QuizappError("Select the text to hide with Shift and the arrow keys, or put the cursor on a word.")
    start += len(selection) - len(selection.lstrip())
    selection = selection.strip()
    end = start + len(selection)
    if any(deletion.start < end and start < deletion.end for deletion in deletions):
        raise QuizappError("The selection overlaps a blank. Select text outside it, or remove that blank first.")

    # Square brackets are easier to read, but `[f](x)` is a link and `[0, 1)` is unbalanced.
    numbers = find_cloze_numbers(text)
    candidates = [] if numbers else [(text[:start], f"[{selection}]", text[end:])]
    unnumbered_deletions = [] if numbers else deletions
    candidates.append(
        (
            _number_deletions(text, 0, start, unnumbered_deletions),
            f"{{{{c{max(numbers, default=len(deletions)) + 1}::{selection}}}}}",
            _number_deletions(text, end, len(text), unnumbered_deletions),
        )
    )
    for head, deletion_text, tail in candidates:
        new_text = head + deletion_text + tail
        hidden_texts = {item.start: new_text[item.text_start : item.text_end] for item in _find_deletions(new_text)}
        if hidden_texts.get(len(head)) == selection and len(hidden_texts) == len(deletions) + 1:
            return EditedText(new_text, len(head + deletion_text))
    raise QuizappError(f"{quote_excerpt(selection)} cannot be a blank. Check that its brackets and braces are paired.")


def _find_deletions(text: str) -> list[ClozeDeletion]:
    with suppress(DeckError):
        return ClozeText(text, 1).deletions
    return []


def _number_deletions(text: str, start: int, end: int, deletions: list[ClozeDeletion]) -> str:
    """Return `text[start:end]` with each of the bracketed `deletions` in Anki's numbered form."""
    result = ""
    for number, deletion in enumerate(deletions, 1):
        if start <= deletion.start < end:
            result += (
                f"{text[start : deletion.start]}{{{{c{number}::{text[deletion.text_start : deletion.text_end]}}}}}"
            )
            start = deletion.end
    return result + text[start:end]
