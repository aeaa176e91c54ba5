from dataclasses import replace

import pytest

from quizapp.cards.form import CardForm, FormKind
from quizapp.collection.editing.decks import rename_deck
from quizapp.collection.sources.registry import add_builtin_source
from quizapp.errors import QuizappError
from quizapp.study.card_editing import CardEditingSession, EditConflictError
from quizapp.study.drill import DrillSession
from quizapp.study.selection import select_cards
from tests.support.study import build_numbered_deck_text, get_cards_by_question, rate_card_by_question, start_review


def start_edit(collection, question):
    return CardEditingSession.from_card(collection, get_cards_by_question(collection)[question].id)


def set_fields(session, **changes):
    session.draft = replace(session.draft, form=replace(session.draft.form, **changes))


def test_default_deck_is_the_current_one_or_the_last_used_one_or_the_inbox(collection, add_deck):
    add_deck("Q: a\nA: b", "Spanish.md")
    add_builtin_source(collection)
    spanish, course = sorted(collection.deck_tree.root.children.values(), key=lambda deck: deck.name != "Spanish")
    assert CardEditingSession.from_deck(collection, collection.deck_tree.root).draft.deck_name == "inbox"
    session = CardEditingSession.from_deck(collection, spanish)
    set_fields(session, kind=FormKind.REVERSED, question="dog", answer="perro", tags=("noun",))
    session.save_card()
    assert session.draft.form == CardForm(kind=FormKind.REVERSED, tags=("noun",))
    assert get_cards_by_question(collection)["perro"].tags == ["noun"]
    assert CardEditingSession.from_deck(collection, collection.deck_tree.root).draft.deck_name == "Spanish"
    assert CardEditingSession.from_deck(collection, course).draft.deck_name == "inbox"


def test_edit_keeps_other_bytes_and_history_and_unchanged_card_writes_nothing(collection, add_deck):
    content = b"Q:  Capital of Peru? \r\n@id peru\t\r\n<!-- why -->\r\n@hint L\r\nA: Cusco\r\n\r\nQ: b\r\nA: c"
    path = add_deck(content.decode())
    rate_card_by_question(collection, "Capital of Peru?")
    session, status = start_edit(collection, "Capital of Peru?"), path.stat()
    session.save_card()
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (status.st_ino, status.st_mtime_ns)
    set_fields(session, answer="Lima")
    session.save_card()
    assert path.read_bytes() == content.replace(b"Cusco", b"Lima")
    assert get_cards_by_question(collection)["Capital of Peru?"].scheduling_state.review_count == 1
    assert not start_edit(collection, "Capital of Peru?").is_modified


def test_preview_uses_macros_that_no_card_uses_yet(collection, add_deck):
    add_deck("\\newcommand{\\half}{\\frac12}\n\nQ: a\nA: b", "course/deck.md").with_name("macros.tex").write_text(
        r"\newcommand{\Reals}{\mathbb{R}}"
    )
    session = CardEditingSession.from_deck(collection, collection.deck_tree.find_deck("deck"))
    set_fields(session, question=r"$\half \in \Reals$", answer=r"$\nosuch$")
    preview = session.build_preview()
    assert preview.questions[0].text == r"$\frac12 \in \mathbb{R}$"
    assert r"\nosuch" in preview.warning_message
    set_fields(session, kind=FormKind.CLOZE, question="An [open blank")
    assert "never closed" in session.build_preview().error_message


def test_duplicate_warning_ignores_case_and_the_edited_card(collection, add_deck):
    add_deck("Q: Dog\n@reverse\nA: perro\n\nQ: cat\nA: gato")
    session = start_edit(collection, "Dog")
    assert session.find_duplicate_warning(session.build_preview().cards) == ""
    set_fields(session, question="CAT")
    expected = "Duplicate: deck has this question, with the answer “gato”."
    assert session.find_duplicate_warning(session.build_preview().cards) == expected


@pytest.mark.parametrize("is_source_mode", [False, True])
def test_change_in_file_is_merged_and_saved_only_on_second_request(collection, add_deck, is_source_mode):
    path = add_deck("Q: a\n@id one\nA: b\n")
    session = start_edit(collection, "a")
    set_fields(session, question="mine")
    if is_source_mode:
        session.toggle_source_mode()
    path.write_text("Q: a\n@id one\n@hint h\nA: theirs\n")
    with pytest.raises(EditConflictError):
        session.save_card()
    assert path.read_text() == f"{session.conflicting_text}\n" == "Q: a\n@id one\n@hint h\nA: theirs\n"
    session.save_card()
    assert path.read_text() == "Q: mine\n@id one\n@hint h\nA: theirs\n"


def test_card_that_was_deleted_meanwhile_is_added_again(collection, add_deck):
    path = add_deck("Q: a\nA: b\n\nQ: other\nA: card\n")
    session = start_edit(collection, "a")
    set_fields(session, answer="typed")
    path.write_text("Q: other\nA: card\n")
    with pytest.raises(EditConflictError, match="no longer in its file"):
        session.save_card()
    session.save_card()
    assert path.read_text() == "Q: other\nA: card\n\nQ: a\nA: typed\n"


def test_card_moves_only_if_another_deck_is_named(collection, add_deck):
    path = add_deck("Q: a\nA: b\n\nQ: c\nA: d\n")
    session = start_edit(collection, "a")
    set_fields(session, answer="edited")
    rename_deck(collection, collection.deck_tree.find_deck("deck"), "Renamed")
    session.save_card()
    assert "A: edited" in path.read_text()
    session = start_edit(collection, "a")
    session.draft = replace(session.draft, deck_name="Other")
    session.save_card()
    assert (session.last_edit.deck_name, "A: edited" in path.read_text()) == ("Other", False)


def test_draft_survives_an_error_and_a_restart(collection):
    session = CardEditingSession.from_deck(collection, None)
    set_fields(session, question="typed", answer="```\nunclosed")
    with pytest.raises(QuizappError, match="never closed"):
        session.save_card()
    session.store_draft()
    assert CardEditingSession.from_deck(collection, None).draft.form == CardForm(
        question="typed", answer="```\nunclosed"
    )


@pytest.mark.parametrize(
    "start_session", [start_review, lambda collection: DrillSession(collection, select_cards(collection))]
)
def test_session_continues_on_a_card_that_the_edit_replaced(collection, add_deck, start_session):
    add_deck(build_numbered_deck_text(3))
    study_session = start_session(collection)
    session = start_edit(collection, study_session.current_card.attempt.card.question)
    set_fields(session, kind=FormKind.CLOZE, question="Something [else]", answer="")
    session.save_card()
    study_session.reload_decks(session.saved_card_ids)
    assert study_session.current_card.attempt.card.question == "Something […]"


def test_discarding_a_restored_draft_returns_to_the_requested_deck(collection, add_deck):
    add_deck("Q: a\nA: b")
    session = CardEditingSession.from_deck(collection, None)
    set_fields(session, question="unsaved")
    session.store_draft()
    session = CardEditingSession.from_deck(collection, collection.deck_tree.find_deck("deck"))
    assert session.draft.deck_name == "inbox"
    session.discard_draft()
    assert session.draft.deck_name == "deck"


def test_edit_that_removes_a_sibling_is_warned_of(collection, add_deck):
    add_deck("Q: dog\n@reverse\nA: perro")
    session = start_edit(collection, "perro")
    assert session.build_preview().warning_message == ""
    set_fields(session, kind=FormKind.BASIC)
    assert session.build_preview().warning_message == "Saving removes 1 card of 2."
