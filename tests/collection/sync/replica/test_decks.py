"""Merges of deck files and media between two devices."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from quizapp.collection.editing.cards import tag_cards
from quizapp.collection.editing.decks import rename_deck
from quizapp.collection.editing.read_only import create_editable_copy
from quizapp.collection.sources.registry import add_builtin_source, add_path_source, remove_decks
from quizapp.collection.sync.replica.channel import ReplicaChannel, estimate_reindexed_bytes
from quizapp.collection.sync.replica.files import FileWriter
from quizapp.errors import QuizappError
from tests.collection.sync.replica.devices import sync_until_idle

HEADER = '---\nname = "inbox"\n---\n'


@pytest.fixture
def shared_inbox(laptop, desktop):
    for number in (1, 2, 3):
        laptop.add_card(f"Q: q{number}\nA: a{number}")
    sync_until_idle(laptop, desktop)


def list_sides(device):
    return sorted(card[2:] for card in device.read_cards().values())


@pytest.mark.parametrize(
    "text",
    [
        "Q: a\nA: b",
        "\n\n  Notes.\r\n\r\n# Topic \r\nQ: a  \r\nA: b\r\nQ: a  \r\nA: b\r\n\r\n---\r\nEnd\r\n \r\n",
        "---\nname: 日本語\n---\nQ: a\nA:\n```\nQ: code\n```\n<!-- comment -->\n\n\nQ: bad\n\nC: [x]\rQ: c\rA: d\f\n",
    ],
)
def test_a_deck_arrives_byte_for_byte(laptop, desktop, text):
    laptop.write_file("deck.md", text)
    add_path_source(laptop.collection, laptop.decks_directory / "deck.md")
    sync_until_idle(laptop, desktop)
    assert desktop.read_text("deck.md") == laptop.read_text("deck.md") == text


def test_edits_of_different_cards_merge_and_keep_their_ids(laptop, desktop, shared_inbox):
    card_id = desktop.find_card_id("q1")
    laptop.edit_card("q1", "Q: nothing alike\nA: new")
    laptop.delete_card("q2")
    desktop.edit_card("q3", "Q: q3\nA: changed")
    desktop.add_card("Q: q4\nA: a4")
    sync_until_idle(laptop, desktop)
    assert laptop.read_text("inbox.md") == f"{HEADER}\nQ: nothing alike\nA: new\n\nQ: q3\nA: changed\n\nQ: q4\nA: a4\n"
    assert desktop.find_card_id("nothing alike") == card_id


def test_conflicting_edits_keep_both_texts_and_are_reported_on_both_devices(laptop, desktop, shared_inbox):
    laptop.edit_card("q2", "Q: q2\n@id second\nA: from the laptop")
    desktop.edit_card("q2", "Q: q2\n@id second\nA: from the desktop")
    laptop.sync()
    for device in (desktop, laptop):
        [message] = device.sync().conflict_messages
        assert message.startswith("inbox.md: “Q: q2” was edited on two devices.")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("q1", "a1"), ("q2", "from the desktop"), ("q2", "from the laptop"), ("q3", "a3")]
    assert laptop.read_text("inbox.md").count("@tags sync-conflict") == 1


def test_tags_merge_with_other_tags_and_with_edits(laptop, desktop, shared_inbox):
    card_id = laptop.find_card_id("q2")
    tag_cards(laptop.collection, [laptop.find_card_id(name) for name in ("q1", "q2", "q3")], ["exam"], [])
    tag_cards(desktop.collection, [desktop.find_card_id("q1")], ["hard"], [])
    desktop.edit_card("q2", "Q: q2\nA: first edit")
    desktop.sync()
    desktop.edit_card("q2", "Q: q2\nA: b")
    assert laptop.sync().conflict_messages == []
    sync_until_idle(desktop, laptop)
    blocks = "Q: q1\n@tags hard exam\nA: a1", "Q: q2\n@tags exam\nA: b", "Q: q3\n@tags exam\nA: a3"
    assert laptop.read_text("inbox.md").replace("exam hard", "hard exam") == HEADER + "\n{}\n\n{}\n\n{}\n".format(
        *blocks
    )
    assert laptop.find_card_id("q2") == card_id


def test_a_tag_removal_merges_with_other_tags_and_with_edits(laptop, desktop, shared_inbox):
    card_ids = [laptop.find_card_id(question) for question in ("q1", "q2", "q3")]
    tag_cards(laptop.collection, card_ids, ["Exam"], [])
    sync_until_idle(laptop, desktop)
    tag_cards(laptop.collection, card_ids, [], ["exam"])
    tag_cards(desktop.collection, [desktop.find_card_id("q1")], ["hard"], [])
    desktop.edit_card("q2", "Q: q2\n@tags Exam\nA: edited")
    desktop.write_file("inbox.md", desktop.read_text("inbox.md").replace("q3\n", "q3 \n"))
    sync_until_idle(laptop, desktop)
    assert laptop.read_text("inbox.md") == HEADER + "\nQ: q1\n@tags hard\nA: a1\n\nQ: q2\nA: edited\n\nQ: q3\nA: a3\n"


def test_a_tag_that_is_added_again_outranks_its_removal(laptop, desktop, shared_inbox):
    for added_tags, removed_tags in ((["exam"], []), ([], ["exam"]), (["exam"], [])):
        sync_until_idle(laptop, desktop)
        tag_cards(laptop.collection, [laptop.find_card_id("q1")], added_tags, removed_tags)
    desktop.edit_card("q1", "Q: q1\nA: edited")
    sync_until_idle(laptop, desktop)
    assert "Q: q1\n@tags exam\nA: edited\n" in laptop.read_text("inbox.md")


def test_a_change_of_line_endings_does_not_conflict_with_an_edit(laptop, desktop, shared_inbox):
    laptop.write_file("inbox.md", laptop.read_text("inbox.md").replace("\n", " \r\n"))
    desktop.edit_card("q2", "Q: q2\nA: b")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("q1", "a1"), ("q2", "b"), ("q3", "a3")]


def test_reverting_to_an_earlier_text_conflicts_with_an_edit(laptop, desktop, shared_inbox):
    laptop.edit_card("q2", "Q: q2\nA: second")
    sync_until_idle(laptop, desktop)
    laptop.edit_card("q2", "Q: q2\nA: a2")
    desktop.edit_card("q2", "Q: q2\nA: third")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("q1", "a1"), ("q2", "a2"), ("q2", "third"), ("q3", "a3")]


@pytest.mark.parametrize(
    ("copy_block", "expected_answers"),
    [
        ("Q: q\nA: original", ["new"]),
        ("Q: q\n@tags exam\nA: original", ["new"]),
        ("Q: q\nA: other", ["new", "other"]),
        ("Q: q\n@hint typed\nA: original", ["new", "original"]),
    ],
)
def test_an_edit_before_the_first_sync_replaces_only_the_original(create_device, laptop, copy_block, expected_answers):
    laptop.add_card("Q: q\nA: original")
    copy = create_device("copy", laptop)
    laptop.edit_card("q", "Q: q\nA: new")
    copy.edit_card("q", copy_block)
    sync_until_idle(laptop, copy)
    assert [answer for _, answer in list_sides(copy)] == expected_answers
    assert all(word in copy.read_text("inbox.md") for word in ("exam", "typed") if word in copy_block)


@pytest.mark.parametrize("empty_deck", [Path.unlink, lambda path: path.write_text("")])
def test_an_emptied_deck_is_reported_with_a_copy_that_restores_it(laptop, desktop, shared_inbox, empty_deck):
    expected_cards = laptop.read_cards()
    empty_deck(laptop.decks_directory / "inbox.md")
    laptop.sync()
    [message] = desktop.sync().one_time_warning_messages
    shutil.copy(*re.fullmatch(r"Another device deleted every card of inbox.md.* copy (.*) to (.*)\.", message).groups())
    sync_until_idle(desktop, laptop)
    assert laptop.read_cards() == expected_cards


@pytest.mark.parametrize("keeps_directory", [False, True])
def test_a_lost_decks_directory_stops_sync_even_after_a_card_is_added(laptop, desktop, shared_inbox, keeps_directory):
    for device in (laptop, desktop):  # one has only sent, and the other only received
        if keeps_directory:
            for path in device.decks_directory.glob("[!.]*"):
                path.unlink()
        else:
            shutil.rmtree(device.decks_directory)
        device.add_card("Q: new\nA: card")
        with pytest.raises(QuizappError, match="deleted or emptied"):
            device.sync()
    assert len(laptop.published_payloads) == 1


def test_creating_the_marker_file_confirms_the_deletion_of_all_decks(laptop, desktop, shared_inbox):
    shutil.rmtree(laptop.decks_directory)
    laptop.add_card("Q: new\nA: card")
    laptop.write_file("sync-marker.txt", "")
    sync_until_idle(laptop, desktop)
    assert list_sides(desktop) == [("new", "card")]


def test_the_same_edit_on_both_devices_is_no_conflict(laptop, desktop, shared_inbox):
    for device in (laptop, desktop):
        device.edit_card("q2", "Q: q2\nA: corrected")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("q1", "a1"), ("q2", "corrected"), ("q3", "a3")]


@pytest.mark.parametrize(
    "delete", [lambda device: device.delete_card("q2"), lambda device: remove_decks(device.collection, "inbox")]
)
def test_an_edit_wins_over_a_deletion(laptop, desktop, shared_inbox, delete):
    card_id = laptop.find_card_id("q2")
    delete(laptop)
    desktop.edit_card("q2", "Q: q2\nA: edited")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("q1", "a1"), ("q2", "edited"), ("q3", "a3")]
    assert laptop.find_card_id("q2") == card_id


def test_a_move_and_an_edit_of_one_card_both_apply(laptop, desktop, shared_inbox):
    laptop.move_card("q2", "French")
    desktop.edit_card("q2", "Q: q2\nA: edited")
    desktop.delete_card("q1")
    sync_until_idle(laptop, desktop)
    assert sorted(laptop.read_cards().values()) == [("French.md", "", "q2", "edited"), ("inbox.md", "", "q3", "a3")]


def test_both_devices_can_have_created_the_same_deck(laptop, desktop):
    laptop.add_card("Q: laptop\nA: 1")
    desktop.add_card("Q: desktop\nA: 2")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("desktop", "2"), ("laptop", "1")]
    assert laptop.read_text("inbox.md").count("name =") == 1


def test_concurrent_insertions_stay_under_their_heading(laptop, desktop):
    template = "# One\n\nQ: q1\nA: a1\n\n{}# Two\n\nQ: q2\nA: a2\n"
    laptop.write_file("deck.md", template.format(""))
    add_path_source(laptop.collection, laptop.decks_directory / "deck.md")
    sync_until_idle(laptop, desktop)
    laptop.write_file("deck.md", template.format("Q: laptop\nA: 1\n\n"))
    desktop.write_file("deck.md", template.format("Q: desktop\nA: 2\n\n"))
    sync_until_idle(laptop, desktop)
    topics = {question: topic for _, topic, question, _ in laptop.read_cards().values()}
    assert topics == {"q1": "One", "laptop": "One", "desktop": "One", "q2": "Two"}


def test_leading_notes_do_not_become_part_of_an_answer(laptop, desktop):
    for device, name in ((laptop, "laptop"), (desktop, "desktop")):
        device.write_file("deck.md", f"Notes of the {name}.\n\nQ: {name}\nA: answer\n")
        add_path_source(device.collection, device.decks_directory / "deck.md")
    sync_until_idle(laptop, desktop)
    assert list_sides(laptop) == [("desktop", "answer"), ("laptop", "answer")]


def test_conflicting_renames_keep_both_names(laptop, desktop, shared_inbox):
    for device, name in ((laptop, "French"), (desktop, "Spanish")):
        rename_deck(device.collection, device.collection.deck_tree.find_deck("inbox"), name)
    laptop.sync()
    assert desktop.sync().conflict_messages[0].startswith("inbox.md: the front matter was edited on two devices.")
    sync_until_idle(laptop, desktop)
    assert all(name in laptop.read_text("inbox.md") for name in ("French", "Spanish", "<!-- sync-conflict"))
    assert (len(laptop.read_cards()), laptop.collection.error_messages) == (3, [])


def test_front_matter_that_includes_the_other_one_is_no_conflict(laptop, desktop):
    desktop.add_card("Q: desktop\nA: 2")
    laptop.write_file("inbox.md", header := '---\nname = "inbox"\ntags = ["mine"]\n---\n')
    sync_until_idle(laptop, desktop)
    assert desktop.read_text("inbox.md") == f"{header}\nQ: desktop\nA: 2\n"


def test_copies_share_their_cards_and_an_old_copy_removes_nothing(create_device, laptop):
    laptop.add_card("Q: q1\nA: a1")
    old_copy = create_device("copy", laptop)
    laptop.sync()
    laptop.edit_card("q1", "Q: q1\nA: edited")
    laptop.add_card("Q: q2\nA: a2")
    sync_until_idle(laptop, old_copy)
    assert list_sides(laptop) == [("q1", "edited"), ("q2", "a2")]


def test_one_added_card_costs_one_card_and_an_idle_sync_nothing(laptop, desktop):
    laptop.write_file("inbox.md", HEADER + "".join(f"\nQ: q{number}\nA: a\n" for number in range(300)))
    add_path_source(laptop.collection, laptop.decks_directory / "inbox.md")
    sync_until_idle(laptop, desktop)
    laptop.add_card("Q: new\nA: card")
    report = laptop.sync()
    assert report.sent_bytes < 500
    assert report.sent_counts == {"decks": 1}
    payload = ReplicaChannel(desktop.collection).decode_payload(laptop.published_payloads[-1])
    assert estimate_reindexed_bytes(desktop.collection, [payload]) == len(desktop.read_text("inbox.md"))
    assert (desktop.sync().sent_bytes, laptop.sync().sent_bytes) == (0, 0)


def test_a_file_that_an_editor_saves_during_a_sync_is_not_overwritten(laptop, desktop, shared_inbox, monkeypatch):
    laptop.add_card("Q: q4\nA: a4")
    laptop.sync()
    path, stage_file = desktop.decks_directory / "inbox.md", FileWriter.stage_file

    def stage_and_edit(*arguments):
        stage_file(*arguments)
        path.write_text(path.read_text().replace("a1", "typed"))

    with monkeypatch.context() as patch:
        patch.setattr(FileWriter, "stage_file", stage_and_edit)
        with pytest.raises(QuizappError, match="changed meanwhile"):
            desktop.sync()
    sync_until_idle(desktop, laptop)
    assert list_sides(laptop) == [("q1", "typed"), ("q2", "a2"), ("q3", "a3"), ("q4", "a4")]


def test_text_that_a_stale_editor_buffer_overwrites_stays_on_the_device_that_typed_it(laptop, desktop, shared_inbox):
    stale_text = desktop.read_text("inbox.md")
    laptop.add_card("Q: q4\nA: a4")
    sync_until_idle(laptop, desktop)
    desktop.write_file("inbox.md", stale_text)
    sync_until_idle(desktop, laptop)
    assert [path.read_text() for path in laptop.decks_directory.glob(".deleted/sync/*/*")] == ["Q: q4\nA: a4"]


def test_removed_decks_and_editable_copies_travel(laptop, desktop, shared_inbox):
    add_builtin_source(laptop.collection)
    remove_decks(laptop.collection, "inbox")
    removed_file = laptop.collection.deck_tree.root.get_subtree_files()[0]
    remove_decks(laptop.collection, str(laptop.collection.get_deck_path(removed_file)))
    sync_until_idle(laptop, desktop)
    card_count = len(desktop.read_cards())
    stored_count = desktop.db.execute_sql("SELECT count(*) FROM cards")
    create_editable_copy(laptop.collection, laptop.collection.sources_by_id[removed_file.source_id])
    sync_until_idle(laptop, desktop)
    assert (len(desktop.read_cards()), desktop.db.execute_sql("SELECT count(*) FROM cards")) == (
        card_count,
        stored_count,
    )


def test_conflicting_media_are_both_kept_and_a_deleted_file_leaves_a_copy(laptop, desktop):
    laptop.write_file("media/a.png", b"laptop")
    laptop.write_file("media/b.png", b"deleted")
    desktop.write_file("media/a.png", b"desktop")
    laptop.sync()
    assert "media/a.conflict-" in desktop.sync().conflict_messages[0]
    (laptop.decks_directory / "media/b.png").unlink()
    sync_until_idle(laptop, desktop)
    assert sorted(laptop.read_files().values()) == [b"desktop", b"laptop"]
    assert [path.read_bytes() for path in desktop.decks_directory.glob(".deleted/sync/*/b.png")] == [b"deleted"]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1)])
def test_cards_keep_showing_their_own_image_if_two_images_have_one_name(create_device, order):
    devices = [create_device(name) for name in ("laptop", "desktop", "new")]
    for device, name in zip(devices, ("laptop", "desktop"), strict=False):
        device.write_file("media/a b.png", name)
        device.add_card(f"Q: {name}\nA: ![](media/a%20b.png)")
        device.sync(lambda indices: [])
    sync_until_idle(*(devices[index] for index in order))
    images = {name: devices[0].read_text(unquote(answer[4:-1])) for name, answer in list_sides(devices[0])}
    assert images == {"laptop": "laptop", "desktop": "desktop"}


def test_a_card_that_was_rewritten_before_its_deck_was_removed_returns_with_its_id(laptop, desktop, shared_inbox):
    card_id = desktop.find_card_id("q1")
    laptop.edit_card("q1", "Q: nothing alike\nA: new")
    remove_decks(laptop.collection, "inbox")
    sync_until_idle(laptop, desktop)
    add_path_source(desktop.collection, desktop.decks_directory / "inbox.md")
    sync_until_idle(desktop, laptop)
    assert desktop.find_card_id("nothing alike") == card_id


@pytest.mark.parametrize("content", [b"Q: caf\xe9\nA: coffee", bytes(64)])
def test_a_deck_that_is_not_text_is_reported_and_left_alone(laptop, desktop, shared_inbox, content):
    laptop.write_file("inbox.md", content)
    assert "inbox.md is not synced: it is not UTF-8" in laptop.sync().warning_messages[0]
    desktop.add_card("Q: q4\nA: a4")
    desktop.sync()
    with pytest.raises(QuizappError, match=r"inbox\.md.*not UTF-8"):
        laptop.sync()
    assert (laptop.read_files()["inbox.md"], len(desktop.read_cards())) == (content, 4)


def test_nothing_is_written_through_a_symbolic_link(laptop, desktop, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    desktop.decks_directory.mkdir()
    (desktop.decks_directory / "media").symlink_to(outside)
    laptop.write_file("media/a.png", b"image")
    laptop.sync()
    with pytest.raises(QuizappError, match="symbolic link"):
        desktop.sync()
    assert not list(outside.iterdir())
