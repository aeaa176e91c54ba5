"""Settings, sources, manifests, parameters, lessons, plans and exams."""

import json
import subprocess
from datetime import date

import pytest

from quizapp.collection.editing.decks import create_deck, rename_deck
from quizapp.collection.sources.clones import add_git_source
from quizapp.collection.sources.registry import remove_decks
from quizapp.collection.sync.channel import InvalidPayloadError
from quizapp.collection.sync.replica.channel import ReplicaChannel
from quizapp.collection.sync.replica.files import compute_digest
from quizapp.collection.sync.replica.payloads import encode_payload
from quizapp.collection.sync.replica.records import create_record
from quizapp.collection.sync.replica.values import format_value_path
from quizapp.collection.sync.replica.whole_files import get_file_record_id
from quizapp.collection.transfer.importer import import_file
from quizapp.config import save_setting
from quizapp.formats.models import InputFile
from quizapp.scheduling.fsrs import DEFAULT_PARAMETERS
from quizapp.storage import exams
from quizapp.storage.card_keys import hash_to_key
from quizapp.storage.lessons import is_topic_introduced, save_seen_lesson
from quizapp.storage.memory import ParameterFit, insert_fit, read_latest_fit
from quizapp.study.plans import set_deck_plan
from tests.collection.sync.replica.devices import sync_until_idle

EXAM_DATE = date(2030, 6, 1)


def get_inbox_id(device):
    return device.collection.deck_tree.find_deck("inbox").files[0].id


def list_plan_budgets(device):
    return [(plan.deck_levels, plan.minutes_per_day) for plan in exams.read_upcoming_plans(device.db, EXAM_DATE)]


def test_settings_merge_by_key_and_keep_comments(laptop, desktop):
    desktop.collection.paths.config_path.write_text("# mine\ndue_per_day = 50\n")
    save_setting(laptop.collection.paths.config_path, "scheduler", "fsrs", "French")
    sync_until_idle(laptop, desktop)
    assert (laptop.collection.settings.due_per_day, desktop.collection.settings.decks) == (
        50,
        {"French": {"scheduler": "fsrs"}},
    )
    save_setting(laptop.collection.paths.config_path, "scheduler", None, "French")
    sync_until_idle(laptop, desktop)
    assert desktop.collection.paths.config_path.read_text().split() == ["#", "mine", "due_per_day", "=", "50"]


def test_a_later_setting_wins_although_its_clock_is_behind(laptop, desktop, clock):
    sync_until_idle(laptop, desktop)
    for device, value in ((laptop, 5), (desktop, 7)):
        save_setting(device.collection.paths.config_path, "new_per_day", value)
        sync_until_idle(laptop, desktop)
        clock.shift(-(10**6))
    assert laptop.collection.settings.new_per_day == 7


def test_parameters_lessons_plans_and_finished_exams_travel_even_if_their_card_is_deleted(laptop, desktop):
    [card_id] = laptop.add_card("Q: q1\nA: a1").card_ids
    laptop.add_card("Q: q2\nA: a2")
    insert_fit(laptop.db, fit := ParameterFit(1, 400, tuple(DEFAULT_PARAMETERS)))
    save_seen_lesson(laptop.db, get_inbox_id(laptop), "Verbs")
    exams.insert_plan(laptop.db, ["inbox"], card_id, 0, EXAM_DATE, 30)
    snapshot = exams.QuestionSnapshot("inbox", "", "Q: q1\nA: a1", "", "[[], null]", 7)
    question = exams.ExamQuestionRow(0, card_id, snapshot, is_self_graded=True, responses=["typed"], score=1.0)
    for exam_id, stage in ((1, exams.ExamStage.FINISHED), (2, exams.ExamStage.IN_PROGRESS)):
        exams.insert_exam(laptop.db, exams.ExamRow(exam_id, "Mock", "seed", EXAM_DATE, 20.0, stage=stage), [question])
    laptop.delete_card("q1")
    sync_until_idle(laptop, desktop)
    assert read_latest_fit(desktop.db) == fit
    assert is_topic_introduced(desktop.db, get_inbox_id(desktop), "Verbs")
    [plan] = exams.read_upcoming_plans(desktop.db, EXAM_DATE)
    assert (plan.deck_levels, plan.anchor_deck_id, plan.minutes_per_day) == (("inbox",), get_inbox_id(desktop), 30)
    [exam] = exams.list_exams(desktop.db)
    assert [row.responses for row in exams.read_exam_questions(desktop.db, exam.id)] == [["typed"]]
    exams.delete_plans(desktop.db, [plan.id])
    sync_until_idle(desktop, laptop)
    assert (exams.read_upcoming_plans(laptop.db, EXAM_DATE), len(exams.list_exams(laptop.db))) == ([], 2)


@pytest.mark.parametrize("sync_order", [1, -1])
@pytest.mark.parametrize("suffix", ["", "::Verbs"])
def test_options_and_plans_follow_a_concurrent_rename(laptop, desktop, sync_order, suffix):
    laptop.add_card("Q: q\nA: a", f"French{suffix}")
    save_setting(laptop.collection.paths.config_path, "new_per_day", 5, "French")
    set_deck_plan(laptop.collection, laptop.collection.deck_tree.find_deck("French"), EXAM_DATE, 10)
    sync_until_idle(laptop, desktop)
    rename_deck(laptop.collection, laptop.collection.deck_tree.find_deck("French"), "Languages::FR")
    save_setting(desktop.collection.paths.config_path, "new_per_day", 9, "French")
    save_setting(desktop.collection.paths.config_path, "scheduler", "fsrs", "French")
    set_deck_plan(desktop.collection, desktop.collection.deck_tree.find_deck("French"), EXAM_DATE, 30)
    sync_until_idle(*[laptop, desktop][::sync_order])
    for device in (laptop, desktop):
        assert device.collection.settings.decks == {"Languages::FR": {"new_per_day": 9, "scheduler": "fsrs"}}
        assert list_plan_budgets(device) == [(("Languages", "FR"), 30)]


@pytest.mark.parametrize("sync_order", [1, -1])
def test_two_concurrent_renames_leave_one_plan_and_one_option_table(laptop, desktop, sync_order):
    laptop.add_card("Q: q\nA: a")
    save_setting(laptop.collection.paths.config_path, "new_per_day", 5, "inbox")
    set_deck_plan(laptop.collection, laptop.collection.deck_tree.find_deck("inbox"), EXAM_DATE, 10)
    sync_until_idle(laptop, desktop)
    for device, name in ((laptop, "Short"), (desktop, "Longer name")):
        rename_deck(device.collection, device.collection.deck_tree.find_deck("inbox"), name)
    sync_until_idle(*[laptop, desktop][::sync_order])
    for device in (laptop, desktop):
        assert device.collection.settings.decks == {"Longer name": {"new_per_day": 5}}
        assert list_plan_budgets(device) == [(("Longer name",), 10)]


def test_a_new_deck_with_the_old_name_of_a_renamed_deck_keeps_its_options(laptop, desktop):
    laptop.add_card("Q: q1\nA: a1")
    save_setting(laptop.collection.paths.config_path, "new_per_day", 5, "inbox")
    sync_until_idle(laptop, desktop)
    rename_deck(laptop.collection, laptop.collection.deck_tree.find_deck("inbox"), "Archive")
    create_deck(laptop.collection, "inbox")
    save_setting(laptop.collection.paths.config_path, "new_per_day", 9, "inbox")
    sync_until_idle(laptop, desktop)
    assert desktop.collection.settings.decks == {"Archive": {"new_per_day": 5}, "inbox": {"new_per_day": 9}}


def test_a_git_source_is_cloned_when_it_is_reachable_and_its_removal_travels(laptop, desktop, tmp_path):
    (repository := tmp_path / "course").mkdir()
    (repository / "week1.md").write_text("Q: q\nA: a")
    for arguments in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m", "Add"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True)
    add_git_source(laptop.collection, repository.as_uri())
    laptop.sync()
    moved_repository = repository.rename(tmp_path / "offline")
    assert desktop.sync().waiting_counts == {"sources": 1}
    moved_repository.rename(repository)
    sync_until_idle(desktop, laptop)
    assert len(desktop.read_cards()) == 1
    remove_decks(laptop.collection, repository.as_uri())
    sync_until_idle(laptop, desktop)
    assert not desktop.read_cards()


@pytest.mark.parametrize("header", ["", "#guid column:1\n"])
def test_a_file_that_another_device_imported_is_not_imported_again(laptop, desktop, tmp_path, header):
    paths = [tmp_path / "French.tsv", tmp_path / "Spanish.tsv"]
    for device, path in zip((laptop, desktop), paths, strict=True):
        rows = ([f"{path.stem}{n}"] * bool(header) + [f"{path.stem} word {n}", f"meaning {n}"] for n in range(3))
        path.write_text("#separator:tab\n" + header + "\n".join(map("\t".join, rows)))
        import_file(device.collection, InputFile(path))
    laptop.delete_card("French word 0")
    desktop.delete_card("Spanish word 0")
    sync_until_idle(laptop, desktop)
    assert [import_file(laptop.collection, InputFile(path)).added_card_count for path in paths] == [0, 0]


def test_an_edit_before_the_first_sync_replaces_the_text_that_both_devices_imported(laptop, desktop, tmp_path):
    (path := tmp_path / "notes.txt").write_text("#separator:tab\n#guid column:1\nguid\tchien\tdog")
    for device in (laptop, desktop):
        import_file(device.collection, InputFile(path))
    laptop.edit_card("chien", "Q: chien\n@id anki-guid\nA: hound")
    sync_until_idle(laptop, desktop)
    assert [answer for *_, answer in desktop.read_cards().values()] == ["hound"]


def encode_file(path, contents=(b"content",)):
    record = create_record(get_file_record_id(path), path).write(compute_digest(b"content"))
    return encode_payload([json.dumps(record)], contents)


def encode_value(kind_name, name, value):
    path = format_value_path(kind_name, name)
    return encode_payload(
        [json.dumps(create_record(hash_to_key("value", path), path).write(json.dumps([0, value])))], []
    )


@pytest.mark.parametrize(
    "payload",
    [
        *map(encode_file, ["../a.md", "/tmp/a.md", "a/../../b.png", "..\\a.png", ".git/config", "a//b", "a\0.md", ""]),
        encode_file("media/a.png", contents=[]),
        encode_value("settings", (None, "new_per_day"), -1),
        encode_value("settings", (None, "unknown"), 1),
        encode_value("sources", ("own", "../outside"), "../outside"),
        encode_value("sources", ("path", "/home"), "/home"),
        encode_value("plans", ("inbox",), [1, 0, "not a date", None]),
        encode_value("parameter_fits", (), [0, 0, [1.0]]),
        encode_value("unknown", (), 1),
        b"[[[1]],[]]\n",
        b"[[],[1,-1,1]]\nx",
        b"[[],[2]]\nx",
        b"",
    ],
)
def test_an_invalid_payload_is_refused(collection, payload):
    channel = ReplicaChannel(collection)
    assert channel.decode_payload(encode_file("media/a.png")).records
    with pytest.raises(InvalidPayloadError):
        channel.decode_payload(payload)
