"""Cards that are exported, edited in the real Anki and imported back."""

from contextlib import closing

import pytest

from quizapp.errors import QuizappError
from quizapp.study.search import list_cards_in_deck_order
from tests.collection.helpers import list_review_counts
from tests.formats.anki.driver import AnkiDriver, list_card_sides, run_export, run_import

DECK_SOURCE = """
Q: Dose
A: 5 mg

Q: Is $\\frac{a}{b} < 1$ **always**? ![](a.png)
@tags zoo, Maths, algebra
@hint Try $a = 2b$.
A: No, cafe\u0301:

| a | b |
|---|---|
| 2 | 1 |

Q: dog
@reverse
A: Hund

C: [Lima] is in [Peru].

Q: Double {{n}}.
@let n = 1..500
@number 2*n

Q: Which?
- [x] this
- [ ] that
"""
NOTE_COUNT = 8  # the problem has three variants


@pytest.fixture
def anki(tmp_path):
    driver = AnkiDriver(tmp_path / "anki")
    with closing(driver.col):
        yield driver


@pytest.fixture
def deck_path(collection, add_deck, anki, tmp_path):
    """The path of a deck that was exported and imported into `anki`."""
    path = add_deck(DECK_SOURCE, "course/deck.md")
    path.with_name("a.png").write_bytes(b"pixels")
    run_export(collection, "course", tmp_path / "out.apkg", variant_count=3, include_scheduling=False)
    anki.import_package(tmp_path / "out.apkg")
    return path


@pytest.mark.parametrize("is_legacy", [False, True])
def test_unedited_notes_are_not_reported(collection, deck_path, anki, is_legacy):
    result = run_import(collection, anki.export_package(is_legacy=is_legacy))
    assert (result.changes, result.warnings, result.unchanged_note_count) == ([], [], NOTE_COUNT)


@pytest.mark.parametrize(
    ("query", "field_name", "html", "expected_lines"),
    [
        ("Dose", "Back", "50 mg", "  Q: Dose\n- A: 5 mg\n+ A: 50 mg\n"),
        ("Dose", "Front", "<b>Daily</b> dose", "- Q: Dose\n+ Q: **Daily** dose\n  A: 5 mg\n"),
        ("Dose", "Hint", "Small", "+ @hint Small\n"),
        ("Hund", "Reverse", "", "- @reverse\n"),
        ("Lima", "Extra", "Since 1535", "+ A: Since 1535\n"),
        ("Double", "Back", "corrected", "+ A: corrected\n"),
    ],
)
def test_edit_in_anki_is_listed(collection, deck_path, anki, run_cli, query, field_name, html, expected_lines):
    note = anki.find_cards(query)[-1].note()
    note[field_name] = html
    anki.col.update_note(note)
    original_sides = list_card_sides(collection)
    output = run_cli("import", anki.export_package()).stdout
    assert expected_lines in output
    assert "not applied: 1 note" in output
    assert f"unchanged: {NOTE_COUNT - 1} notes" in output
    assert (list_card_sides(collection), deck_path.read_text()) == (original_sides, DECK_SOURCE)


def test_edit_is_no_longer_listed_once_deck_has_it(collection, deck_path, anki):
    anki.edit_note(anki.find_cards("Dose")[0].note(), "Dose", "50 mg")
    deck_path.write_text(DECK_SOURCE.replace("5 mg", "50 mg"))
    assert run_import(collection, anki.export_package()).changes == []


def test_note_of_deleted_card_is_reported(collection, deck_path, anki):
    deck_path.write_text(DECK_SOURCE.replace("Q: Dose\nA: 5 mg\n", ""))
    [warning] = run_import(collection, anki.export_package()).warnings
    assert (warning.location, "no longer in" in warning.reason) == ("“Dose”", True)


def test_edit_of_imported_note_is_listed_after_loss_of_manifest(collection, paths, anki):
    note = anki.add_note("Dose", "5 mg")
    run_import(collection, anki.export_package())
    (paths.decks_directory / ".imports/global.txt").unlink()
    anki.edit_note(note, "Dose", "50 mg")
    [change] = run_import(collection, anki.export_package()).changes
    assert (change.old_text[-7:], change.new_text[-8:]) == ("A: 5 mg", "A: 50 mg")


@pytest.mark.parametrize("content", [b"", b"\xff", b"null", b'["a"]', b'["a", "b"]', b'{"a": 1, "b": 2}'])
def test_damaged_export_record_blocks_only_operations_that_need_it(collection, paths, add_deck, tmp_path, content):
    add_deck("Q: a\nA: b\n")
    run_export(collection, "deck", tmp_path / "out.apkg")
    (paths.decks_directory / ".imports/exports.json").write_bytes(content)
    with pytest.raises(QuizappError, match=r"exports\.json.* is damaged"):
        run_export(collection, "deck", tmp_path / "other.apkg")
    with pytest.raises(QuizappError, match=r"exports\.json.* is damaged"):
        run_import(collection, tmp_path / "out.apkg")
    (tmp_path / "words.csv").write_text("question,answer\nc,d\n")
    assert run_import(collection, tmp_path / "words.csv").added_card_count == 1


@pytest.fixture
def imported_deck_path(collection, add_deck, anki, tmp_path):
    """The path of a deck whose cards have Anki's ids, and that was exported and imported into `anki`."""
    source = (
        "Q: Dose ![](missing.png)\n@id anki-a\nA: 5 mg\n\n"
        "C: {{c1::Lima}} is in {{c2::Peru}}.\n@id anki-b\nA: {{#c1}}A city.{{/c1}}\n"
    )
    path = add_deck(source, "imported.md")
    run_export(collection, "imported", tmp_path / "out.apkg")
    anki.import_package(tmp_path / "out.apkg")
    return path


def test_exported_notes_with_ankis_ids_return_unchanged_with_their_reviews(collection, imported_deck_path, anki):
    original_sides = list_card_sides(collection)
    anki.answer_card(anki.find_cards("Lima")[-1], 4)
    result = run_import(collection, anki.export_package())
    assert (result.changes, result.added_card_count, list_card_sides(collection)) == ([], 0, original_sides)
    assert list_review_counts(collection) == [0, 0, 1]


def test_edit_of_one_note_of_a_split_block_is_listed(collection, imported_deck_path, anki):
    original_sides = list_card_sides(collection)
    anki.edit_note(anki.find_cards("city")[0].note(), "Capital of Peru?", "Lima")
    [change] = run_import(collection, anki.export_package()).changes
    assert ("Capital of Peru?" in change.new_text, list_card_sides(collection)) == (True, original_sides)


def test_imported_note_that_is_exported_and_edited_in_anki_is_updated(collection, anki, tmp_path):
    anki.add_note("Dose", "5 mg")
    run_import(collection, anki.export_package())
    run_export(collection, "Deck", tmp_path / "out.apkg")
    other_anki = AnkiDriver(tmp_path / "other")
    with closing(other_anki.col):
        other_anki.import_package(tmp_path / "out.apkg")
        other_anki.edit_note(other_anki.find_cards("Dose")[0].note(), "Dose", "50 mg")
        run_import(collection, other_anki.export_package())
    assert list_card_sides(collection) == [("Dose", "50 mg")]


def test_correction_from_anki_keeps_the_tags_that_were_changed_here(collection, anki, run_cli):
    note = anki.add_note("Dose", "5 mg", tags=["kept", "removed"])
    run_import(collection, anki.export_package())
    run_cli("tag", "Dose", "--add", "mine", "--remove", "removed")
    for dose in ("50 mg", "500 mg"):
        anki.edit_note(note, "Dose", dose)
        run_import(collection, anki.export_package())
        [card] = list_cards_in_deck_order(collection)
        assert (card.answer, card.tags) == (dose, ["kept", "mine"])
