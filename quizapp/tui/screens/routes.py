"""The screens that Home and the command palette open.

To add a screen:

1. Subclass `BaseScreen` in a module of this package: implement `compose_body` and set `HELP_MARKDOWN`.
2. Import it below with `lazy from`, so that it adds nothing to startup time.
3. Add a `Route` to `ROUTES`. That creates its key, button or menu row, and help row on Home, and its palette command.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.tui.base_screen import BaseScreen
lazy from quizapp.tui.screens.browser.screen import BrowserScreen
lazy from quizapp.tui.screens.card_editor import create_add_card_screen
lazy from quizapp.tui.screens.drill import create_drill_screen
lazy from quizapp.tui.screens.exam.setup import create_exam_list_or_setup_screen
lazy from quizapp.tui.screens.file_export import BackupScreen, ExportScreen
lazy from quizapp.tui.screens.file_import import ImportScreen
lazy from quizapp.tui.screens.labs.screen import LabMenuScreen
lazy from quizapp.tui.screens.plan import create_plan_screen
lazy from quizapp.tui.screens.settings import SettingsScreen
lazy from quizapp.tui.screens.stats.screen import StatsScreen


class Placement(Enum):
    """Where Home shows a command. Its help and the command palette list every command."""

    BUTTON = auto()
    KEY_BAR = auto()  # and the menu
    MENU = auto()


@dataclass(frozen=True, kw_only=True)
class Route:
    """A screen and the ways to open it.

    Attributes:
        key: The key that opens the screen from Home. It must not be in use there already.
        label: The name on the button and in the palette.
        description: One line for Home's help and the palette.
        create_screen: Builds the screen for the selected deck. Use a lambda: naming a lazy import loads it.
        placement: Where Home shows it.
    """

    key: str
    label: str
    description: str
    create_screen: Callable[[Collection, DeckNode], BaseScreen]
    placement: Placement = Placement.BUTTON


ROUTES = (
    Route(
        key="a",
        label="Add card",
        description="Add cards to the deck",
        create_screen=lambda collection, deck: create_add_card_screen(collection, deck),
    ),
    Route(
        key="b",
        label="Browse",
        description="Search, tag, move and delete cards",
        create_screen=lambda collection, deck: BrowserScreen(collection, deck),
    ),
    Route(
        key="d",
        label="Drill",
        description="Practice the weakest cards first, with no limit",
        create_screen=lambda collection, deck: create_drill_screen(collection, deck),
    ),
    Route(
        key="x",
        label="Exam",
        description="Take a mock exam, or reopen a past one",
        create_screen=lambda collection, deck: create_exam_list_or_setup_screen(collection, deck),
    ),
    Route(
        key="l",
        label="Labs",
        description="Try the course's interactive figures",
        create_screen=lambda collection, deck: LabMenuScreen(),
    ),
    Route(
        key="p",
        label="Progress",
        description="See your statistics",
        create_screen=lambda collection, deck: StatsScreen(collection, deck),
    ),
    Route(
        key="t",
        label="Plan",
        description="Arrange reviews around an exam date",
        create_screen=lambda collection, deck: create_plan_screen(collection, deck),
        placement=Placement.MENU,
    ),
    Route(
        key="o",
        label="Options",
        description="Set the deck's limits and scheduler",
        create_screen=lambda collection, deck: SettingsScreen(collection, deck),
        placement=Placement.KEY_BAR,
    ),
    Route(
        key="i",
        label="Import",
        description="From Anki, a table, Moodle or Markdown",
        create_screen=lambda collection, deck: ImportScreen(collection),
        placement=Placement.KEY_BAR,
    ),
    Route(
        key="E",
        label="Export",
        description="To Anki, a table or Moodle",
        create_screen=lambda collection, deck: ExportScreen(collection, deck),
        placement=Placement.MENU,
    ),
    Route(
        key="s",
        label="Settings",
        description="Set the preferences for all decks",
        create_screen=lambda collection, deck: SettingsScreen(collection, collection.deck_tree.root),
        placement=Placement.KEY_BAR,
    ),
    Route(
        key="B",
        label="Backup",
        description="Save everything as one zip file",
        create_screen=lambda collection, deck: BackupScreen(collection),
        placement=Placement.MENU,
    ),
)
