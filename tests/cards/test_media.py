import pytest

from quizapp.cards.media import MediaError, resolve_media_path
from quizapp.errors import QuizappError


@pytest.fixture
def source_root(tmp_path):
    root = tmp_path / "source"
    (root / "week").mkdir(parents=True)
    (root / "é 1.png").touch()
    (tmp_path / "secret.png").touch()
    (root / "link.png").symlink_to(tmp_path / "secret.png")
    (root / "loop.png").symlink_to(root / "loop.png")
    return root


def test_media_anywhere_in_source_is_resolved(source_root):
    deck = source_root / "week" / "deck.md"
    assert resolve_media_path("../%C3%A9%201.png", deck, source_root) == source_root / "é 1.png"
    assert resolve_media_path("é 1.png", source_root / "deck.md", source_root / "deck.md") == source_root / "é 1.png"


@pytest.mark.parametrize(
    "target",
    [
        *("../secret.png", "%2e%2e/secret.png", "..\\secret.png", "link.png", "loop.png", "week"),
        *("{root}/é 1.png", "file://{root}/é 1.png", "//host/a.png", "C:\\a.png", "a%00.png", ""),
    ],
)
def test_media_outside_source_is_rejected(source_root, target):
    with pytest.raises(QuizappError):
        resolve_media_path(target.format(root=source_root), source_root / "deck.md", source_root)


@pytest.mark.parametrize(
    ("file_name", "target"), [("D\u00fcrer.png", "@/Du\u0308rer.png"), ("Du\u0308rer.png", "@/D%C3%BCrer.png")]
)
def test_root_path_resolves_in_a_subdirectory_with_either_accent_form(tmp_path, file_name, target):
    (tmp_path / "cards/art").mkdir(parents=True)
    (tmp_path / "cards" / file_name).touch()
    assert resolve_media_path(target, tmp_path / "cards/art/deck.md", tmp_path).samefile(tmp_path / "cards" / file_name)


@pytest.mark.parametrize("target", ["@/../secret.png", "**/../secret.png", "@//secret.png", "**/secret.png"])
def test_prefixed_target_cannot_leave_the_source(tmp_path, target):
    (tmp_path / "source").mkdir()
    (tmp_path / "secret.png").touch()
    with pytest.raises(MediaError):
        resolve_media_path(target, tmp_path / "source/deck.md", tmp_path / "source")
