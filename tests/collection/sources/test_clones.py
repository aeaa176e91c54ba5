import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from quizapp.collection.editing.external import DeckEditSession
from quizapp.collection.source_paths import get_previous_clone_directory, get_source_root
from quizapp.collection.sources.clones import add_git_source, list_git_sources, update_git_source
from tests.collection.helpers import FRANCE_CARD, PERU_CARD, GitRepository, list_review_counts
from tests.support.study import rate_card_by_question


@pytest.fixture
def clone_directory(collection, upstream):
    """The clone of `upstream`, added to the collection and with its card reviewed once."""
    add_git_source(collection, upstream.url)
    rate_card_by_question(collection, "What is the capital of France?")
    return get_source_root(list_git_sources(collection)[0], collection.paths)


def dump_database_and_clones(collection):
    deck_contents = {path: path.read_bytes() for path in collection.paths.clones_directory.rglob("*.md")}
    return list(collection.db.driver_connection.iterdump()), deck_contents


def list_clone_directories(collection):
    return list(collection.paths.clones_directory.iterdir())


@pytest.mark.parametrize("commit_options", [(), ("--amend",)], ids=["pushed", "force-pushed"])
def test_update_preserves_review_history(collection, upstream, clone_directory, run_cli, commit_options):
    assert run_cli("update").stdout == "géo course is up to date.\n"
    upstream.commit_deck(PERU_CARD + FRANCE_CARD.replace("What is", "Name"), *commit_options)
    assert run_cli("update").stdout == "géo course is updated. Cards: 1 added, 1 changed.\n"
    assert list_review_counts(collection) == [0, 1]
    assert list_clone_directories(collection) == [clone_directory]


def test_update_follows_renamed_default_branch(collection, upstream, clone_directory, run_cli):
    upstream.run_git("branch", "-m", "autumn")
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    run_cli("update")
    assert list_review_counts(collection) == [1, 0]


@pytest.mark.parametrize(
    ("break_upstream", "expected_message"),
    [
        (lambda upstream: shutil.rmtree(upstream.directory), "git failed"),
        (lambda upstream: upstream.commit_deck("Moved elsewhere."), "no Markdown file with cards"),
    ],
    ids=["deleted", "no-cards"],
)
def test_failed_update_changes_nothing(
    collection, upstream, clone_directory, run_cli, break_upstream, expected_message
):
    original_state = dump_database_and_clones(collection)
    break_upstream(upstream)
    result = run_cli("update")
    assert result.exit_code == 1
    assert expected_message in result.stderr
    assert dump_database_and_clones(collection) == original_state


def test_failed_update_does_not_skip_other_sources(collection, upstream, clone_directory, run_cli, tmp_path):
    other_upstream = GitRepository(tmp_path / "other")
    other_upstream.commit_deck("Q: a\nA: b\n")
    run_cli("add", other_upstream.url)
    shutil.rmtree(upstream.directory)
    other_upstream.commit_deck("Q: a\nA: b\n\n" + PERU_CARD)
    assert run_cli("update").exit_code == 1
    assert list_review_counts(collection) == [1, 0, 0]


def test_update_interrupted_during_indexing_is_rolled_back(collection, upstream, clone_directory, monkeypatch):
    upstream.commit_deck(PERU_CARD)
    original_refresh = collection.refresh

    def refresh_and_interrupt():
        monkeypatch.setattr(collection, "refresh", original_refresh)
        original_refresh()
        raise KeyboardInterrupt

    monkeypatch.setattr(collection, "refresh", refresh_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        update_git_source(collection, list_git_sources(collection)[0])
    assert list_review_counts(collection) == [1]
    assert (clone_directory / "deck.md").read_text() == FRANCE_CARD


def test_update_killed_between_renames_loses_no_data(collection, upstream, clone_directory, run_cli):
    clone_directory.rename(get_previous_clone_directory(clone_directory))
    assert list_review_counts(collection) == [1]
    assert collection.error_messages == []
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    run_cli("update")
    assert list_review_counts(collection) == [1, 0]
    assert list_clone_directories(collection) == [clone_directory]


@pytest.mark.parametrize("deleted_path", ["", ".git"], ids=["whole-clone", "git-directory"])
def test_update_fetches_missing_clone_again(collection, clone_directory, run_cli, deleted_path):
    shutil.rmtree(clone_directory / deleted_path)
    assert run_cli("update").exit_code == 0
    assert list_review_counts(collection) == [1]
    assert collection.error_messages == []
    assert (clone_directory / ".git").is_dir()
    assert list_clone_directories(collection) == [clone_directory]


@pytest.mark.parametrize("is_restored_from_backup", [False, True])
def test_update_saves_local_edits(upstream, clone_directory, run_cli, is_restored_from_backup):
    if is_restored_from_backup:
        shutil.rmtree(clone_directory / ".git")
    (clone_directory / "deck.md").write_text(FRANCE_CARD + "Q: Local\nA: edit\n")
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    saved_edits_directory = Path(run_cli("update").stdout.split("kept in ")[1].rstrip(".\n"))
    assert "Q: Local" in (saved_edits_directory / "deck.md").read_text()


def test_editable_copy_preserves_review_history_and_omits_git_directory(collection, clone_directory):
    session = DeckEditSession.from_deck(collection, collection.deck_tree.find_deck("deck"))
    assert [path.name for path in session.create_editable_copy().iterdir()] == ["deck.md"]
    assert list_review_counts(collection) == [1]
    assert list_git_sources(collection) == []


def test_equivalent_url_restores_removed_source(collection, upstream, clone_directory, run_cli):
    assert run_cli("remove", upstream.url).exit_code == 0
    assert list_review_counts(collection) == []
    for _ in range(2):
        run_cli("add", upstream.url + "/.git")
    assert list_review_counts(collection) == [1]


def test_bare_repository_path_is_cloned(collection, upstream, run_cli, tmp_path):
    upstream.run_git("clone", "--bare", ".", str(tmp_path / "shared.git"))
    run_cli("add", tmp_path / "shared.git")
    collection.refresh()
    assert [node.name for node in collection.deck_tree.root.children.values()] == ["shared"]


@pytest.mark.parametrize("repository_name", ["missing", "empty"])
def test_failed_clone_changes_nothing(collection, run_cli, tmp_path, repository_name):
    GitRepository(tmp_path / "empty")
    original_state = dump_database_and_clones(collection)
    assert "could not be fetched" in run_cli("add", (tmp_path / repository_name).as_uri()).stderr
    assert dump_database_and_clones(collection) == original_state
    assert list_clone_directories(collection) == []


LOCAL_WORK_COMMANDS = {
    "branch": "git switch -c mine && echo work >> deck.md && git commit -am Work",
    "other-branch": "git switch -c mine && echo work >> deck.md && git commit -am Work && git switch main",
    "abandoned-commit": "git switch --detach && git commit --allow-empty -m Work && git switch main",
    "tag": "git tag mine",
    "stash": "echo work >> deck.md && git stash",
    "staged": "echo work > new.txt && git add new.txt && rm new.txt",
    "untracked": "echo work > new.txt",
    "ignored": "echo work > new.ignored",
    "assume-unchanged": "git update-index --assume-unchanged deck.md && echo work >> deck.md",
    "skip-worktree": "git update-index --skip-worktree deck.md && echo work >> deck.md",
    "worktree": 'git worktree add --detach "$WORKTREE"',
    "note": "git notes add -m Work",
    "hook": "mkdir .git/hooks && echo work > .git/hooks/pre-commit",
    "directory-symlink": "ln -s .. parent",
    "fifo": "mkfifo pipe",
    "no-record": "git tag mine && rm .git/quizapp-record",
}


@pytest.fixture
def run_in_clone(clone_directory, git_config_path, tmp_path, monkeypatch):
    """A function that runs shell commands in the clone, under a git configuration that hides new files."""
    (tmp_path / "ignore").write_text("*.ignored\n")
    git_config_path.write_text(
        "[user]\nname = test\nemail = test@example.invalid\n[status]\nshowUntrackedFiles = no\n"
        f"[core]\nexcludesFile = {tmp_path / 'ignore'}\n"
    )
    monkeypatch.setenv("WORKTREE", str(tmp_path / "worktree"))
    return partial(subprocess.run, shell=True, cwd=clone_directory, check=True, capture_output=True)


def read_directory_tree(directory):
    return {path.relative_to(directory): path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.mark.parametrize(
    ("command", "work"), [*(("update", work) for work in LOCAL_WORK_COMMANDS), ("add", "stash"), ("add", "branch")]
)
def test_replaced_clone_with_local_work_is_kept_whole(upstream, clone_directory, run_cli, run_in_clone, command, work):
    run_in_clone(LOCAL_WORK_COMMANDS[work])
    expected_files = read_directory_tree(clone_directory)
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    result = run_cli("update") if command == "update" else run_cli("add", upstream.url)
    assert read_directory_tree(Path(result.stdout.split("kept in ")[1].rstrip(".\n"))) == expected_files
    assert (clone_directory / "deck.md").read_text() == FRANCE_CARD + PERU_CARD


def test_clone_on_local_branch_is_untouched_if_upstream_is_unchanged(clone_directory, run_cli, run_in_clone):
    run_in_clone(LOCAL_WORK_COMMANDS["branch"])
    expected_files = read_directory_tree(clone_directory)
    assert "is up to date" in run_cli("update").stdout
    assert read_directory_tree(clone_directory) == expected_files


def test_manual_fetch_does_not_hide_update(collection, upstream, run_cli, run_in_clone):
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    run_in_clone("git fetch")
    run_cli("update")
    assert list_review_counts(collection) == [1, 0]


def test_clone_that_was_only_inspected_is_deleted(collection, upstream, clone_directory, run_cli, run_in_clone):
    run_in_clone("touch deck.md && git status && git log && git diff")
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    run_cli("update")
    assert list_clone_directories(collection) == [clone_directory]


def test_edited_clone_left_by_killed_update_is_reported(upstream, clone_directory, run_cli):
    previous_clone = shutil.copytree(clone_directory, get_previous_clone_directory(clone_directory))
    (previous_clone / "new.txt").write_text("work")
    upstream.commit_deck(FRANCE_CARD + PERU_CARD)
    assert Path(run_cli("update").stdout.split("kept in ")[1].rstrip(".\n"), "new.txt").read_text() == "work"


def test_remove_and_restore_leave_clone_untouched(collection, upstream, clone_directory, run_cli, tmp_path):
    collection.close()
    run_cli("backup", tmp_path / "saved.zip")
    (clone_directory / "new.txt").write_text("work")
    expected_files = read_directory_tree(clone_directory)
    assert run_cli("remove", upstream.url).exit_code == run_cli("restore", tmp_path / "saved.zip").exit_code == 0
    assert read_directory_tree(clone_directory) == expected_files


def test_repository_on_static_http_server_is_added_and_updated(collection, upstream, run_cli, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("LANGUAGE", "de")
    upstream.run_git("update-server-info")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=upstream.directory)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            result = run_cli("add", f"http://127.0.0.1:{server.server_port}/.git")
            assert result.exit_code == 0, result.stderr
            assert "is up to date" in run_cli("update").stdout
            upstream.commit_deck(FRANCE_CARD + PERU_CARD)
            upstream.run_git("update-server-info")
            assert "1 added" in run_cli("update").stdout
        finally:
            server.shutdown()
    assert len(list_clone_directories(collection)) == 1


def test_editable_copy_is_deleted_if_transaction_rolls_back(collection, clone_directory, monkeypatch):
    session = DeckEditSession.from_deck(collection, collection.deck_tree.find_deck("deck"))
    original_refresh = collection.refresh

    def refresh_and_interrupt():
        monkeypatch.setattr(collection, "refresh", original_refresh)
        original_refresh()
        raise KeyboardInterrupt

    monkeypatch.setattr(collection, "refresh", refresh_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        session.create_editable_copy()
    assert list(collection.paths.decks_directory.iterdir()) == []
    assert list_review_counts(collection) == [1]
