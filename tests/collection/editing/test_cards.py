import pytest

from quizapp.collection.editing import transaction
from quizapp.collection.editing.cards import add_block, delete_cards, move_cards, replace_block, tag_cards
from quizapp.collection.editing.read_only import ReadOnlyDeckError, create_editable_copy
from quizapp.collection.editing.transaction import undo_edit
from quizapp.collection.media import create_media_resolver
from quizapp.collection.sources.registry import add_builtin_source
from quizapp.errors import QuizappError
from quizapp.scheduling.state import Rating
from quizapp.storage.cards import read_card
from quizapp.study.card_actions import ReviewRecorder
from quizapp.study.search import list_cards_in_deck_order
from quizapp.typeset import typeset_markdown, typeset_text
from tests.collection.helpers import list_deck_names
from tests.support.study import build_numbered_deck_text


def get_cards_by_id(collection):
    return {card.id: card for card in list_cards_in_deck_order(collection)}


def review_all_cards(collection):
    return {id_: ReviewRecorder(collection).record_review(id_, Rating.EASY)[1] for id_ in get_cards_by_id(collection)}


def get_states(collection):
    return {id_: card.scheduling_state for id_, card in get_cards_by_id(collection).items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tagging_keeps_encoding_line_endings_and_permissions(collection, add_deck, encoding):
    path = add_deck("Q: a\nA: b\n")
    path.write_bytes("<!-- é -->\r\nQ: a \r\nA: b".encode(encoding))
    path.chmod(0o640)
    tag_cards(collection, [1], ["ñ"], [])
    assert path.read_bytes() == "<!-- é -->\r\nQ: a \r\n@tags ñ\r\nA: b".encode(encoding)
    assert (path.stat().st_mode & 0o777, get_cards_by_id(collection)[1].tags) == (0o640, ["ñ"])


def test_tag_that_a_card_already_has_changes_nothing(collection, add_deck):
    add_deck('---\ntags = ["Deck"]\n---\nQ: a\n@tags Own\nA: b\n')
    result = tag_cards(collection, [1], ["deck", "OWN"], ["absent"])
    assert (result.card_ids, result.file_changes) == ([], [])


@pytest.mark.parametrize("setting", ['tags = ["x", "y"]', "tags:\n  - x\n  - y\n# comment", "tags: x y"])
def test_front_matter_tag_is_removed_from_one_card_only(collection, add_deck, setting):
    add_deck(f"---\n{setting}\n---\n{build_numbered_deck_text(2)}")
    assert tag_cards(collection, [2], [], ["X"]).card_ids == [2]
    assert [sorted(card.tags) for card in get_cards_by_id(collection).values()] == [["x", "y"], ["y"]]


@pytest.mark.parametrize("tag", ["", "a b", "a\nA: b", "a,", "<!--", "\ud800"])
def test_tag_that_is_not_one_word_is_refused(collection, add_deck, tag):
    add_deck("Q: a\nA: b\n")
    with pytest.raises(QuizappError, match="Invalid tag"):
        tag_cards(collection, [1], [tag], [])


@pytest.mark.parametrize("card_id", [1, 2, 3])
def test_identical_cards_keep_their_own_identity(collection, add_deck, card_id):
    add_deck("Q: a\nA: b\n\n" * 3)
    ReviewRecorder(collection).record_review(card_id, Rating.EASY)
    tagging = tag_cards(collection, [card_id], ["x"], [])
    assert [(id_, bool(card.tags)) for id_, card in get_cards_by_id(collection).items()] == [
        (id_, id_ == card_id) for id_ in (1, 2, 3)
    ]
    undo_edit(collection, tagging)
    deletion = delete_cards(collection, [card_id])
    assert set(get_cards_by_id(collection)) == {1, 2, 3} - {card_id}
    undo_edit(collection, deletion)
    assert list(get_cards_by_id(collection)) == [1, 2, 3]


def test_moved_card_keeps_its_siblings_schedule_topic_and_tags(collection, add_deck):
    source = add_deck('---\ntags = ["geo"]\n---\n## Peru\nNotes.\n\nC: [Lima] is in [Peru].\n\nQ: a\nA: b\n', "one.md")
    destination = add_deck("Q: c\nA: d", "two.md")
    states = review_all_cards(collection)
    result = move_cards(collection, [2], "two")
    assert (result.card_ids, result.deck_name) == ([1, 2], "two")
    assert source.read_text() == '---\ntags = ["geo"]\n---\n## Peru\nNotes.\n\nQ: a\nA: b\n'
    assert destination.read_text() == "Q: c\nA: d\n\n## Peru\n\nC: [Lima] is in [Peru].\n@tags geo\n"
    assert get_states(collection) == states


@pytest.mark.parametrize("link", ["![](a.png)", "![x [y]](<a.png> 'title')", "![](@/a.png)", "![[a.png|200]]"])
def test_moved_card_takes_its_media_and_overwrites_none(collection, add_deck, paths, link):
    (add_deck(f"Q: Which?\nA: {link}\n", "course/deck.md").parent / "a.png").write_bytes(b"moved")
    (other_path := paths.decks_directory / "media/a.png").parent.mkdir(parents=True)
    other_path.write_bytes(b"other")
    states = review_all_cards(collection)
    result = move_cards(collection, [1], "New")
    card = get_cards_by_id(collection)[1]
    [target] = typeset_markdown(card.answer, 80).media_targets
    assert create_media_resolver(collection, card.deck_id)(target).read_bytes() == b"moved"
    assert (other_path.read_bytes(), get_states(collection)) == (b"other", states)
    undo_edit(collection, result)
    assert [path for path in paths.decks_directory.rglob("*") if path.is_file()] == [other_path]
    assert (list_deck_names(collection), collection.error_messages) == (["course", "course::deck"], [])


def test_undo_removes_the_media_directory_that_a_move_created(collection, add_deck):
    (add_deck("Q: ![](a.png)\nA: b\n", "one/deck.md").parent / "a.png").write_bytes(b"image")
    destination = add_deck("Q: c\nA: d\n", "two/other.md")
    undo_edit(collection, move_cards(collection, [1], "other"))
    assert list(destination.parent.iterdir()) == [destination]


def test_added_card_goes_to_the_deck_with_the_full_name(collection, add_deck):
    add_deck("Q: a\nA: b\n", "Spanish/Verbs.md")
    assert add_block(collection, "Q: c\nA: d", "Verbs").deck_name == "Verbs"
    assert add_block(collection, "Q: e\nA: f", "spanish :: verbs").deck_name == "Spanish::Verbs"


@pytest.mark.parametrize(
    ("destination_text", "keeps_source"),
    [
        ("Q: other\nA: card\n", True),
        ("\\newcommand{\\R}{z}\n\nQ: $\\R$\nA: card\n", False),
        ("Q: $\\R$ is built in\nA: card\n", False),
    ],
)
@pytest.mark.parametrize("card_text", ["Q: $\\pair{1}$?\nA: $\\R$", "C: [$\\pair{1}$] and [$\\R$]"])
def test_moved_card_takes_its_macros(collection, add_deck, tmp_path, destination_text, keeps_source, card_text):
    (tmp_path / "course").mkdir()
    (tmp_path / "course/macros.tex").write_text(r"\def\R{r} \newcommand{\pair}[2][0]{(#1, #2, \R)}")
    add_deck(card_text, "course/deck.md")
    path = add_deck(destination_text, "other.md")

    def typeset_all_cards():
        return {
            id_: typeset_text(f"{card.question} {card.answer}") for id_, card in get_cards_by_id(collection).items()
        }

    states, texts = review_all_cards(collection), typeset_all_cards()
    move_cards(collection, [1], "other")
    assert "(0, 1, r)" in texts[1]
    assert (typeset_all_cards(), get_states(collection)) == (texts, states)
    assert (card_text in path.read_text()) == keeps_source


def test_deleting_the_card_that_defines_a_macro_keeps_the_definition(collection, add_deck):
    path = add_deck("Q: $\\newcommand{\\h}{x+1} \\h$\nA: a\n\nQ: $\\h$\nA: b\n")
    delete_cards(collection, [1])
    assert path.read_text() == "\\newcommand{\\h}{x+1}\n\nQ: $\\h$\nA: b\n"
    assert get_cards_by_id(collection)[2].question == "$x+1$"


@pytest.mark.parametrize(
    ("destination_text", "expected_message"),
    [("Q: c\n@id same\nA: d\n", "@id same is already used"), ('---\nlog = "10"\n---\nQ: c\nA: d\n', "`log`")],
)
def test_refused_move_changes_nothing(collection, add_deck, destination_text, expected_message):
    source_text = '---\nlog = "e"\n---\nQ: a\n@id same\n@number 2\n'
    source, destination = add_deck(source_text, "one.md"), add_deck(destination_text, "two.md")
    cards = get_cards_by_id(collection)
    with pytest.raises(QuizappError, match=expected_message):
        move_cards(collection, [1], "two")
    assert (source.read_text(), destination.read_text()) == (source_text, destination_text)
    assert get_cards_by_id(collection) == cards


def test_deleted_card_returns_with_its_history_when_pasted_back(collection, add_deck):
    path = add_deck(build_numbered_deck_text(2))
    states = review_all_cards(collection)
    saved_path = delete_cards(collection, [1]).file_changes[0].path
    assert list(get_cards_by_id(collection)) == [2]
    path.write_text(path.read_text() + saved_path.read_text())
    collection.refresh()
    assert get_states(collection) == states


def test_rewritten_card_keeps_its_history_and_is_due_until_undone(collection, add_deck):
    add_deck("Q: a\nA: b\n")
    states = review_all_cards(collection)
    result = replace_block(collection, read_card(collection.db, 1), "Q: Entirely new\n@reverse\nA: text", "Other")
    state = get_states(collection)[1]
    assert (state.review_count, state.due_date, result.deck_name) == (1, collection.today, "Other")
    undo_edit(collection, result)
    assert get_states(collection) == states


def test_edited_cloze_keeps_the_history_of_each_remaining_blank(collection, add_deck):
    add_deck("C: [Lima] is in [Peru], on the [Pacific].\n")
    replace_block(collection, read_card(collection.db, 1), "C: The [capital] of [Peru] is [Lima].")
    assert {card.answer: id_ for id_, card in get_cards_by_id(collection).items()} == {
        "capital": 4,
        "Peru": 2,
        "Lima": 1,
    }


@pytest.mark.parametrize("text", ["Notes", "Q: a\nA: b\n\nQ: c\nA: d", "Q: a\nA: b\n# Heading", "Q: a\n@number 1/0"])
def test_text_that_is_not_one_valid_card_is_not_added(collection, text):
    with pytest.raises(QuizappError):
        add_block(collection, text, "New")
    assert (list_deck_names(collection), list(collection.paths.decks_directory.glob("*"))) == ([], [])


def test_card_that_an_editor_changed_meanwhile_is_not_replaced(collection, add_deck):
    path = add_deck(build_numbered_deck_text(2))
    first_card, second_card = read_card(collection.db, 1), read_card(collection.db, 2)
    path.write_text(path.read_text().replace("Answer 1", "External"))
    with pytest.raises(QuizappError, match="meanwhile"):
        replace_block(collection, first_card, "Q: Question 1?\nA: Internal")
    replace_block(collection, second_card, "Q: Question 2?\nA: Internal")
    assert [card.answer for card in get_cards_by_id(collection).values()] == ["External", "Internal"]


def test_file_that_is_saved_during_a_move_is_not_overwritten(collection, add_deck, monkeypatch):
    source, destination = add_deck("Q: a\nA: b\n", "one.md"), add_deck("Q: c\nA: d\n", "two.md")
    install_staged_files = transaction.FileTransaction.install_staged_files

    def save_and_install(files):
        source.write_text("Q: a\nA: saved\n")
        install_staged_files(files)

    monkeypatch.setattr(transaction.FileTransaction, "install_staged_files", save_and_install)
    with pytest.raises(QuizappError, match="meanwhile"):
        move_cards(collection, [1], "two")
    assert (source.read_text(), destination.read_text()) == ("Q: a\nA: saved\n", "Q: c\nA: d\n")


def test_undo_is_refused_after_the_file_changed(collection, add_deck):
    path = add_deck(build_numbered_deck_text(2))
    result = delete_cards(collection, [1])
    path.write_text(new_text := path.read_text() + "Q: typed\nA: later\n")
    with pytest.raises(QuizappError, match="meanwhile"):
        undo_edit(collection, result)
    assert (path.read_text(), result.file_changes[0].path.exists()) == (new_text, True)


def test_builtin_course_is_changed_only_as_a_copy(collection):
    add_builtin_source(collection)
    with pytest.raises(ReadOnlyDeckError) as refusal:
        tag_cards(collection, [1], ["mine"], [])
    create_editable_copy(collection, refusal.value.source)
    cards = get_cards_by_id(collection)
    move_cards(collection, cards, "Everything")
    assert [(card.id, card.question, card.topic, set(card.tags)) for card in get_cards_by_id(collection).values()] == [
        (card.id, card.question, card.topic, set(card.tags)) for card in cards.values()
    ]


@pytest.mark.parametrize(
    "line", ["`![](a.png)`", "```\n![](a.png)\n```", r"\![](a.png)", "@text ![](a.png)", "![](notes.md)"]
)
def test_move_keeps_text_that_is_no_media_link(collection, add_deck, paths, line):
    path = add_deck(block_text := f"Q: Which?\n{line}\nA: This", "course/deck.md")
    (path.parent / "a.png").write_bytes(b"image")
    (path.parent / "notes.md").write_text("Notes")
    move_cards(collection, [1], "New")
    assert read_card(collection.db, 1).block_text == block_text
    assert not (paths.decks_directory / "media").exists()


@pytest.mark.parametrize(
    ("link", "expected_link"),
    [
        ("![](a&amp;b.png)", "![](media/a%26b.png)"),
        ("![](\nc.png)", "![](\nmedia/c.png)"),
        ("![[c d.png|200]]", "![[media/c d.png|200]]"),
    ],
)
def test_move_changes_only_the_target_of_a_link(collection, add_deck, link, expected_link):
    path = add_deck(f"Q: Which?\nA: {link}\n", "course/deck.md")
    for name in ("a&b.png", "c.png", "c d.png"):
        (path.parent / name).write_bytes(b"image")
    move_cards(collection, [1], "New")
    assert get_cards_by_id(collection)[1].answer == expected_link


def test_card_with_a_drawn_image_moves_only_within_its_directory(collection, add_deck):
    add_deck("Q: ![]({{ name }}.png)\n@let name = 'a', 'b'\nA: {{name}}\n", "one.md")
    add_deck("Q: c\nA: d\n", "two.md")
    with pytest.raises(QuizappError, match="placeholder"):
        move_cards(collection, [1], "New")
    assert move_cards(collection, [1], "two").card_ids == [1]


def test_media_is_not_copied_outside_the_source(collection, add_deck, tmp_path):
    (add_deck("Q: ![](a.png)\nA: b\n", "one/deck.md").parent / "a.png").write_bytes(b"image")
    (outside_directory := tmp_path / "outside").mkdir()
    (add_deck("Q: c\nA: d\n", "two/other.md").parent / "media").symlink_to(outside_directory)
    with pytest.raises(QuizappError, match="outside the deck's source"):
        move_cards(collection, [1], "other")
    assert list(outside_directory.iterdir()) == []


def test_new_deck_takes_one_log_base(collection, add_deck):
    add_deck("Q: a\nA: b\n", "plain.md")
    for base in ("e", "10"):
        add_deck(f'---\nlog = "{base}"\n---\nQ: base {base}\n@number 2\n', f"base{base}.md")
    with pytest.raises(QuizappError, match="`log` base 10"):
        move_cards(collection, [1, 2, 3], "New")
    move_cards(collection, [1, 3], "New")
    assert 'log = "10"' in (collection.paths.decks_directory / "New.md").read_text()


@pytest.mark.parametrize("card_text", ["C: [$\\R$] <!-- keep -->\nA: x", "T: $\\R$\n<!-- keep -->\nD: x"])
def test_expanding_macros_keeps_comments(collection, add_deck, card_text):
    add_deck(f"\\def\\R{{r}}\n\n{card_text}\n", "one.md")
    destination = add_deck("\\def\\R{s}\n\nQ: $\\R$\nA: b\n", "two.md")
    move_cards(collection, [1], "two")
    assert destination.read_text().count("<!-- keep -->") == 1
    assert get_cards_by_id(collection)[1].answer == "$r$"


def test_macro_does_not_shadow_a_builtin_command_of_another_moved_card(collection, add_deck):
    add_deck("\\def\\R{r}\n\nQ: $\\R$\nA: a\n", "one.md")
    add_deck("Q: $\\R$\nA: b\n", "two.md")
    move_cards(collection, [1, 2], "New")
    assert [card.question for card in get_cards_by_id(collection).values()] == ["$r$", "$\\R$"]


def test_one_word_of_a_front_matter_tag_is_removed(collection, add_deck):
    add_deck(f'---\ntags = ["x y"]\n---\n{build_numbered_deck_text(2)}')
    tag_cards(collection, [2], [], ["x"])
    assert [card.tags for card in get_cards_by_id(collection).values()] == [["x", "y"], ["y"]]


def test_destination_can_be_the_path_of_a_listed_deck(collection, add_deck):
    add_deck("Q: a\nA: b\n", "one.md")
    destination = add_deck("Q: c\nA: d\n", "course/two.md")
    (draft_path := destination.with_name("draft.md")).write_text("---\ndraft = true\n---\nQ: e\nA: f\n")
    with pytest.raises(QuizappError, match="is a draft"):
        move_cards(collection, [1], str(draft_path))
    assert move_cards(collection, [1], str(destination)).deck_name == "course::two"


def test_move_to_a_symbolic_link_to_the_same_file_is_refused(collection, add_deck):
    path = add_deck("Q: a\nA: b\n", "course/one.md")
    path.with_name("two.md").symlink_to(path)
    with pytest.raises(QuizappError, match="are one file"):
        move_cards(collection, [1], "two")
    assert path.read_text() == "Q: a\nA: b\n"


def test_tagged_card_keeps_its_id_against_a_later_duplicate(collection, add_deck):
    path = add_deck("Q: first\n@id same\nA: b\n")
    path.write_text("Q: pasted\n@id same\nA: c\n\n" + path.read_text())
    tag_cards(collection, [1], ["x"], [])
    assert [(id_, card.tags) for id_, card in get_cards_by_id(collection).items()] == [(1, ["x"])]
