import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizapp.cards.deck import parse_deck, read_deck
from quizapp.cards.editing import DeckText
from quizapp.cards.writer import CardDraft, serialize_draft
from quizapp.collection.editing.inbox import add_card
from quizapp.errors import QuizappError
from quizapp.storage.decks import SourceKind
from tests.support.study import (
    get_cards_by_question,
)

DECK_SYNTAX_LINES = ["Q: x", "A: y", "C: [z]", "@id k", "---", "# h", "```", "$$", "<!--", "- [x] o", "", "q: a"]
CARD_TEXTS = st.lists(st.sampled_from(DECK_SYNTAX_LINES), min_size=1, max_size=5).map("\n".join).filter(str.strip)


@pytest.fixture
def inbox_path(paths):
    return paths.decks_directory / "inbox.md"


@given(CARD_TEXTS, CARD_TEXTS)
def test_text_containing_deck_syntax_is_appended_as_one_card(question, answer):
    deck_text = DeckText("Q: first\nA: card")
    deck_text.append_block(serialize_draft(CardDraft(question.strip(), answer.strip())).strip())
    deck_text.append_block("Q: last\nA: card")
    deck = parse_deck(deck_text.render().text, "inbox")
    assert [card.kind for card in deck.cards] == ["basic"] * 3
    assert deck.errors == []


def test_note_command_appends_to_managed_inbox(collection, run_cli, inbox_path):
    assert run_cli("note", "What is $E[X]$?", "A mean").stdout == "Added to inbox.\n"
    run_cli("note", "[Lima] is in [Peru].")
    run_cli("note", input="Hund\ndog\n")
    assert [card.answer for card in read_deck(inbox_path).cards] == ["A mean", "Lima", "Peru", "dog"]
    collection.refresh()
    [deck_file] = collection.deck_tree.find_deck("inbox").files
    source = collection.sources_by_id[deck_file.source_id]
    assert (source.kind, source.location) == (SourceKind.MANAGED, "inbox.md")


@pytest.mark.parametrize("deck_name", ["Spanish::Verbs", "../up", "a/b", ".hidden", 'Ça "va"'])
def test_any_deck_name_maps_to_one_file_in_decks_directory(collection, paths, deck_name):
    assert [add_card(collection, question, "x", deck_name).name for question in "ab"] == [deck_name, deck_name]
    [deck_path] = paths.decks_directory.iterdir()
    assert len(read_deck(deck_path).cards) == 2


def test_add_card_never_writes_to_external_file(collection, add_deck):
    path = add_deck("Q: a\nA: b\n", "external.md")
    add_card(collection, "c", "d", "external")
    add_card(collection, "e", "f", "external")
    assert path.read_text() == "Q: a\nA: b\n"
    assert len(get_cards_by_question(collection)) == 3


@pytest.mark.parametrize(
    "content",
    [b"Q: a\nA: b", b"\xef\xbb\xbfQ: a\r\nA: b\r\n", "Q: a\nA: b".encode("utf-16")],
    ids=["no-final-newline", "bom-and-crlf", "utf-16"],
)
def test_add_card_accepts_any_encoding_and_line_ending(collection, inbox_path, content):
    add_card(collection, "a", "b")
    inbox_path.write_bytes(content)
    add_card(collection, "é", "d")
    assert list(get_cards_by_question(collection)) == ["a", "é"]


@pytest.mark.parametrize(
    ("question", "answer", "expected_message"),
    [(" ", "b", "needs a question"), ("c", "", "needs an answer"), ("a", "b", "already")],
)
def test_add_card_rejects_incomplete_or_duplicate_card(collection, inbox_path, question, answer, expected_message):
    add_card(collection, "a", "b")
    original_content = inbox_path.read_bytes()
    with pytest.raises(QuizappError, match=expected_message):
        add_card(collection, question, answer)
    assert inbox_path.read_bytes() == original_content


def test_add_card_rejects_deck_with_unclosed_comment(collection, inbox_path):
    add_card(collection, "a", "b")
    inbox_path.write_text("Q: a\nA: b\n\n<!-- to do\n")
    with pytest.raises(QuizappError, match="unclosed"):
        add_card(collection, "c --> d", "e")
