"""No sequence of keys, clicks and resizes crashes any screen."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from textual import events
from textual.keys import _character_to_key

from quizapp.tui.app import QuizApp
from quizapp.tui.screens import file_paths
from quizapp.tui.screens.routes import ROUTES
from tests.support.study import build_numbered_deck_text, complete_review, mark_all_lessons_seen, start_review
from tests.tui.driver import run_app

STEP_COUNT = int(os.environ.get("RANDOM_KEY_STEPS", "25"))
SEED = os.environ.get("RANDOM_KEY_SEED", "")
FRAME_SECONDS = 1 / 60
TERMINAL_SIZES = [(40, 12), (41, 13), (60, 18), (80, 24), (40, 50), (200, 12), (200, 60)]
KEYS = [
    *"abcdefghijklmnoprstuvwxyz0123456789[]/?.-+:(=DEGRSTU",
    *["enter", "space", "down", "right"] * 6,
    *["escape", "tab", "shift+tab", "up", "left", "pageup", "pagedown", "home", "end", "backspace", "delete"],
    *["shift+up", "shift+down"],
    *[f"ctrl+{letter}" for letter in "befglnoprstxz"],
    *["f1", "f2"],
]
DECK = r"""
---
labs = { "All [kinds]" = ["coins", "erm"] }
---
## All [kinds]

Notes with $x^2$ and a [link](https://example.org).

Q: 漢字 and $$\sum_{i=1}^n \frac{1}{i^2}$$ ![lost](lost.png)
@reverse
A: | a | b |
|---|---|
| 1 | 2 |

C: One [two] $3^{[4]}$.

Q: Pick.
- [x] yes
- [ ] no => No.

Q: Sort.
@order
1. a
2. b
3. c

Q: Twice {{n}}?
@let n = 1..9
@count 2*n
@hint Add it to itself.

Q: Take {{n}}.
@let n = 2..9
@part Half?
@number h = n/2
@part In general?
@formula n/2

Q: Invalid
""".lstrip()
NAVIGATION_KEYS = {
    "home": [],
    "review": ["enter"],
    "notes": ["n"],
    "menu": ["down", "m"],
    "exam in progress": ["x", "enter", "enter"],
    "exam report": ["x", "enter", "ctrl+r", "ctrl+s"],
    "find": ["/"],
    "rename deck": ["down", "R"],
    "edit card": ["enter", "ctrl+e"],
    "browse selection": ["b", "enter", "space", "down", "space"],
    "tag cards": ["b", "enter", "t"],
    **{route.label: [route.key] for route in ROUTES},
    **{f"lab {number}": ["l", *["down"] * number, "enter"] for number in range(7)},
}


@pytest.mark.parametrize("screen_name", NAVIGATION_KEYS)
async def test_random_input_does_not_crash(collection, add_deck, monkeypatch, tmp_path, screen_name):
    # Import, export and backup may reach no path outside the test's directory.
    (user_directory := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(user_directory))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setattr(file_paths, "to_absolute_path", lambda path: user_directory / Path(path).name.strip("~."))
    # No editor or viewer may start.
    monkeypatch.setattr(subprocess, "Popen", raise_file_not_found)
    add_deck(DECK, "course/kinds.md")
    add_deck(build_numbered_deck_text(5), "course/plain.md")
    complete_review(start_review(collection, "plain"))
    mark_all_lessons_seen(collection)
    rng = random.Random(screen_name + SEED)
    app = QuizApp(collection)
    async with run_app(app, size=TERMINAL_SIZES[0], notifications=True) as driver:
        pilot = driver.pilot
        await open_screen(driver, NAVIGATION_KEYS[screen_name])
        for _ in range(STEP_COUNT):
            random_value, (width, height) = rng.random(), app.size
            if random_value < 0.08:
                await pilot.resize_terminal(*rng.choice(TERMINAL_SIZES))
            elif random_value < 0.16:  # anywhere but the key bar, which can quit
                await pilot.click(offset=(rng.randrange(width), rng.randrange(height - 1)))
            else:
                await press_key(pilot, rng.choice(KEYS))
            if app.return_code is not None:  # the palette can quit too
                break
    assert not app.return_code


async def press_key(pilot, key):
    """Press `key` and wait for one frame. `Pilot.press` waits for the CPU to be idle, which takes several."""
    character = " " if key == "space" else key if len(key) == 1 else None
    pilot.app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))
    await pilot.pause(FRAME_SECONDS)


async def open_screen(driver, keys):
    for key in keys:
        await press_key(driver.pilot, key)
        await driver.wait_until_idle()


def raise_file_not_found(command, *_, **__):
    raise FileNotFoundError(2, "No such file or directory", command[0])
