"""The content of the card editor, and the files that keep it while it is not saved to a deck."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from quizapp.cards.form import CardForm, FormKind, parse_card_form, serialize_card_form
from quizapp.cards.parsing.splitter import normalize_deck_text
from quizapp.config import DataPaths
from quizapp.errors import QuizappError
from quizapp.files import write_atomically


@dataclass(frozen=True, kw_only=True)
class EditorDraft:
    """A card as it is being typed: `form` applied to the block `source_text`, or that text alone if `form` is None."""

    deck_name: str
    form: CardForm | None = field(default_factory=CardForm)
    source_text: str = ""
    original_text: str = ""  # the stored block that the edit started from; empty for a new card
    original_deck_name: str = ""

    @property
    def block_text(self) -> str:
        if self.form:
            return serialize_card_form(self.form, self.source_text)
        return normalize_deck_text(self.source_text).lstrip()

    def with_block_text(self, text: str) -> Self:
        """Return this draft with the block `text`, as a form if one can represent it."""
        block_text = normalize_deck_text(text).lstrip()
        form = parse_card_form(block_text) if block_text else CardForm()
        return replace(self, form=form, source_text=block_text)


def read_draft(paths: DataPaths, card_id: int | None) -> EditorDraft | None:
    """Return the stored draft of `card_id`, or of a new card if that is None. An unreadable file counts as absent."""
    try:
        values = json.loads(_get_draft_path(paths, card_id).read_bytes())
        if form := values["form"]:
            values["form"] = CardForm(FormKind(form["kind"]), form["question"], form["answer"], tuple(form["tags"]))
        return EditorDraft(**values)
    except OSError, ValueError, KeyError, TypeError:
        return None


def write_draft(paths: DataPaths, card_id: int | None, draft: EditorDraft | None) -> None:
    """Store `draft` for `card_id`, or delete the stored one if `draft` is None."""
    path = _get_draft_path(paths, card_id)
    try:
        if draft is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(exist_ok=True)
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(asdict(draft)), encoding="utf-8")
    except OSError as error:
        raise QuizappError(f"Cannot write the draft to {path}: {error.strerror}.") from error


def _get_draft_path(paths: DataPaths, card_id: int | None) -> Path:
    return paths.directory / "drafts" / f"{'new' if card_id is None else card_id}.json"
