"""Sibling cards share one stored block, both when they are indexed and after migration 0002."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from quizapp.cards.lint.deck import lint_deck_file
from quizapp.cards.writer import CardDraft
from quizapp.collection.collection import Collection
from quizapp.collection.transfer.entries import build_import_entries
from quizapp.scheduling.state import Rating
from quizapp.storage.card_index import read_inactive_cards
from quizapp.storage.cards import read_card, read_export_rows, read_question_answer_pairs
from quizapp.study.card_actions import ReviewRecorder
from quizapp.study.search import list_cards_in_deck_order, search_cards

RELEASE_DIRECTORY = Path(__file__).parents[1] / "releases/0.1.0"


def build_cloze_block(blank_count=100, word_count=40):
    """Return a block in which `word_count` distinct words precede each of the blanks key0, key1 and so on."""
    sentences = (
        " ".join(f"w{blank_index}x{word_index}" for word_index in range(word_count)) + f" [key{blank_index}]"
        for blank_index in range(blank_count)
    )
    return "C: " + " ".join(sentences)


def count_database_bytes(collection):
    [(size,)] = collection.db.execute_sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return size


def list_shared_blocks(collection):
    return [text for (text,) in collection.db.execute_sql("SELECT block_text FROM shared_blocks ORDER BY id")]


def list_card_ids(collection):
    return [card.id for card in list_cards_in_deck_order(collection)]


def rewrite_deck(collection, path, text):
    path.write_text(text, encoding="utf-8")
    collection.refresh()


def test_storage_is_proportional_to_file_size(collection, add_deck):
    initial_size, block = count_database_bytes(collection), build_cloze_block(word_count=100)
    path = add_deck(block)
    for card_id in list_card_ids(collection):
        ReviewRecorder(collection).record_review(card_id, Rating.EASY)
    rewrite_deck(collection, path, block.replace("x99 ", "x99 not "))
    assert list_card_ids(collection) == list(range(1, 101))
    assert count_database_bytes(collection) - initial_size < 8 * len(block)


def test_listing_has_excerpt_and_review_has_whole_text(collection, add_deck):
    block = build_cloze_block()
    add_deck(block)
    before, after = (text.replace("[", "").replace("]", "") for text in block[3:].split("[key50]"))
    card = list_cards_in_deck_order(collection)[50]
    assert (card.question, card.answer) == (f"…{before[-120:]}[…]{after[:120]}…", "key50")
    question = read_card(collection.db, card.id).to_card().ask()
    assert question.text.startswith(before)
    assert question.text.endswith(after)
    assert {row[1] for row in read_export_rows(collection.db, card.deck_id)} == {block}


def test_ordinary_card_lists_whole_question(collection, add_deck):
    add_deck(f"C: [Paris] is {'very ' * 1000}[large].")
    assert list_cards_in_deck_order(collection)[0].question == f"[…] is {'very ' * 1000}large."


def test_search_matches_text_outside_excerpt(collection, add_deck):
    add_deck(f"Q: Other?\nA: Yes\n\n{build_cloze_block()}")
    assert len(search_cards(collection, '"w98x39 key98 w99x0" w0x0')) == 100
    assert [card.question for card in search_cards(collection, "-w99x0")] == ["Other?"]


def test_edit_reschedules_only_card_whose_excerpt_changed(collection, add_deck, clock):
    block = build_cloze_block(blank_count=30)
    path = add_deck(block)
    for card_id in list_card_ids(collection):
        ReviewRecorder(collection).record_review(card_id, Rating.EASY)
    rewrite_deck(collection, path, block.replace("w7x39", "not").replace(" w9x3", "\nw9x3"))
    assert [card.answer for card in search_cards(collection, "is:due")] == ["key7"]


def test_cards_keep_ids_when_questions_become_excerpts_and_back(collection, add_deck):
    block = build_cloze_block(blank_count=5, word_count=300)
    path = add_deck(block)
    for text, is_excerpted in ((block + " more" * 1000, True), (block, False)):
        rewrite_deck(collection, path, text)
        assert list_card_ids(collection) == [1, 2, 3, 4, 5]
        assert list_cards_in_deck_order(collection)[0].question.startswith("…") == is_excerpted


def test_block_is_deleted_with_last_reference(collection, add_deck):
    first = "C: [Paris] lies on the [Seine] in [France]."
    second, third = first.replace("[Paris]", "Paris"), first.replace("[Paris]", "Paris").replace("lies", "is")
    path = add_deck(first)
    rewrite_deck(collection, path, second)
    rewrite_deck(collection, path, third)
    assert list_shared_blocks(collection) == [first, third]
    assert [card.block_text for card in read_inactive_cards(collection.db)] == [first]
    assert read_card(collection.db, 2).block_text == third
    rewrite_deck(collection, path, "C: Paris is on the [Seine] in France.")
    assert read_card(collection.db, 2).block_text == "C: Paris is on the [Seine] in France."


def test_import_compares_text_outside_excerpt(collection, add_deck):
    block = build_cloze_block()
    add_deck(block)
    stored_pairs = read_question_answer_pairs(collection.db, [list_cards_in_deck_order(collection)[0].deck_id])
    drafts = [CardDraft(text[3:], is_cloze=True) for text in (block, block.replace("w99x0", "edited"))]
    entries = build_import_entries([("deck", drafts)], [])
    assert [entry.question_and_answer in stored_pairs for entry in entries] == [True, False]


def test_check_reports_errors_anywhere_in_large_block(tmp_path):
    path = tmp_path / "deck.md"
    block = build_cloze_block()
    path.write_text(f"{block} $\\nosuchcommand$\n\n{block} and another ending\n")
    [diagnostic] = lint_deck_file(path, tmp_path)
    assert "nosuchcommand" in str(diagnostic)


@pytest.fixture
def release_block(data_directory, clock):
    """A large block, added to the data directory of 0.1.0 in that schema. Its first sibling, card 1000, is archived."""
    shutil.copytree(RELEASE_DIRECTORY, data_directory)
    old_block = build_cloze_block()
    block = old_block.replace("[key0]", "key0")
    with (data_directory / "decks/inbox.md").open("a", encoding="utf-8") as file:
        file.write(f"\n{block}\n")
    with closing(sqlite3.connect(data_directory / "quizapp.db")) as connection, connection:
        [(deck_id,)] = connection.execute(
            "SELECT decks.id FROM decks JOIN sources ON source_id = sources.id WHERE location = 'inbox.md'"
        )
        for index in range(100):
            key = f"key{index}"
            question = old_block[3:].replace(f"[{key}]", "\0").replace("[", "").replace("]", "").replace("\0", "[…]")
            connection.execute(
                "INSERT INTO cards VALUES (?, NULL, ?, 'cloze', '', '', ?, ?, ?)",
                (1000 + index, key, question, key, block if index else old_block),
            )
            connection.execute(
                "INSERT INTO records VALUES (?, ?, 1 << 40, ?, ?, 0, 250, 0, NULL, NULL, 0, 0, NULL, NULL, 0, 0)",
                (1000 + index, deck_id, 1001 if index else 1000, 0 if index else 2),
            )
    return block


def test_migration_stores_large_block_once(release_block, data_directory):
    original_block = build_cloze_block()
    with Collection() as collection:
        assert count_database_bytes(collection) < 20 * len(release_block)
        large_blocks = [block for block in list_shared_blocks(collection) if "w0x0" in block]
        assert large_blocks == [original_block, release_block]
        assert read_inactive_cards(collection.db)[-1].block_text == original_block
        assert read_card(collection.db, 1001).block_text == release_block
        cards = search_cards(collection, "w0x0")
        assert [card.id for card in cards] == list(range(1001, 1100))
        assert max(len(card.question) for card in cards) == 2 * 121 + len("[…]")

        path = data_directory / "decks/inbox.md"
        rewrite_deck(collection, path, path.read_text(encoding="utf-8").replace(release_block, original_block))
        restored_cards = search_cards(collection, "w0x0")
        assert [card.id for card in restored_cards] == list(range(1000, 1100))
        assert [card.question for card in restored_cards[1:]] == [card.question for card in cards]
