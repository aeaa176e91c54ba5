"""The table of Home's commands, from which its keys, buttons, menu and help, and the command palette are built."""

from dataclasses import dataclass
from itertools import batched

from textual.content import Content

from quizapp.tui.screens.routes import ROUTES, Placement
from quizapp.tui.widgets.markdown import MUTED_STYLE, fit_to_width, join_lines, render_horizontal_rule

_GRID_COLUMN_COUNT = 4


@dataclass(frozen=True, kw_only=True)
class HomeCommand:
    """An `action` of `HomeScreen`, or of the app if it starts with `app.`. The other fields are as in `Route`."""

    key: str
    label: str
    description: str
    action: str
    placement: Placement = Placement.MENU


HOME_COMMANDS = (
    HomeCommand(
        key="c",
        label="New deck",
        description="Create an empty deck",
        action="create_deck",
        placement=Placement.KEY_BAR,
    ),
    HomeCommand(key="R", label="Rename deck", description="Rename it, or move it under another", action="rename_deck"),
    HomeCommand(key="D", label="Remove deck", description="Delete it from the list, with undo", action="remove_deck"),
    HomeCommand(key="U", label="Restore deck", description="Bring back a removed deck", action="choose_removed_deck"),
    HomeCommand(key="n", label="Notes", description="Read the deck's notes", action="open_notes"),
    HomeCommand(key="e", label="Edit file", description="Open the deck in your text editor", action="edit_deck"),
    *(
        HomeCommand(
            key=route.key,
            label=route.label,
            description=route.description,
            action=f"open_route({index})",
            placement=route.placement,
        )
        for index, route in enumerate(ROUTES)
    ),
    HomeCommand(key="=", label="Calculator", description="Evaluate an expression", action="app.open_calculator"),
)
MENU_COMMANDS = tuple(command for command in HOME_COMMANDS if command.placement is not Placement.BUTTON)


def render_command_grid(width: int) -> Content:
    """Render the key and label of each of `MENU_COMMANDS`, in columns under a rule."""
    cells = (
        fit_to_width(
            Content.assemble((command.key, "bold $text-accent"), (f" {command.label}", MUTED_STYLE)),
            width // _GRID_COLUMN_COUNT,
        )
        for command in MENU_COMMANDS
    )
    rows = (Content().join(row) for row in batched(cells, _GRID_COLUMN_COUNT, strict=False))
    return join_lines([render_horizontal_rule(width), *rows])
