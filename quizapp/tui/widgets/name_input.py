"""A text input that completes deck names, tags or other names."""

from collections.abc import Iterable
from typing import override

from textual.binding import Binding
from textual.suggester import Suggester, SuggestionReady

from quizapp.study.search_text import normalize_search_text
from quizapp.tui.widgets.answer_input import TextInput

DISMISS_COMPLETION_HINT = "Del keeps the name as typed"


class NameInput(TextInput):
    """A `TextInput` that completes from `names`. With `is_multiple`, it holds several names, separated by spaces.

    Tab or Right accepts the suggested completion, and Delete dismisses it. For a single name, Enter accepts it too.
    Up and Down cycle through the names that contain the typed text.
    """

    BINDINGS = [
        Binding("tab", "accept_completion", "Complete"),
        Binding("down", "cycle_matches(1)", show=False),
        Binding("up", "cycle_matches(-1)", show=False),
    ]

    def __init__(
        self,
        submit_label: str,
        names: Iterable[str] = (),
        placeholder: str = "",
        title: str | None = None,
        *,
        is_multiple: bool = False,
    ) -> None:
        super().__init__(submit_label, placeholder, title)
        self._is_multiple = is_multiple
        self._typed_value = self._cycled_value = ""  # the value before and after `action_cycle_matches`
        self._dismissed_value = ""  # the value whose completion was dismissed
        self.suggester = _NameSuggester(self)
        self.set_names(names)

    @property
    def current_name(self) -> str:
        """The name that completion replaces: the last word if `is_multiple`, and otherwise the whole value."""
        return self._split_value(self.value)[1]

    @property
    def submitted_value(self) -> str:
        """The value that Enter submits: a single name includes its suggested completion."""
        return self.value if self._is_multiple else self.find_completion(self.value) or self.value

    @property
    def is_completion_pending(self) -> bool:
        """Whether Enter would add text to the value."""
        return self.has_focus and len(self.submitted_value) > len(self.value)

    def set_names(self, names: Iterable[str]) -> None:
        self._keys_by_name = {name: normalize_search_text(name) for name in names}

    def find_matches(self) -> list[str]:
        """Return the names that contain the typed text, with those that start with it first."""
        head, name = self._split_value(self._typed_value if self.value == self._cycled_value else self.value)
        key, entered_names = normalize_search_text(name), set(head.split())
        matches = [name for name, other in self._keys_by_name.items() if key in other and name not in entered_names]
        return sorted(matches, key=lambda match: not self._keys_by_name[match].startswith(key))

    def find_completion(self, value: str) -> str | None:
        """Return `value` with its last name completed to the shortest match, or None if there is none to suggest."""
        head, prefix = self._split_value(value)
        if not prefix or prefix in self._keys_by_name or value == self._dismissed_value:
            return None
        completions = (head + name for name in self._keys_by_name if name.lower().startswith(prefix.lower()))
        return min(completions, key=len, default=None)

    def dismiss_completion(self) -> None:
        """Suggest no completion for the current value."""
        self._dismissed_value = self.value
        self.post_message(SuggestionReady(self.value, ""))
        self.post_message(self.Changed(self, self.value))

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # Without a completion, Tab moves the focus.
        return action != "accept_completion" or self.find_completion(self.value) is not None

    @override
    async def action_submit(self) -> None:
        self._set_value(self.submitted_value)
        await super().action_submit()

    @override
    def action_delete_right(self) -> None:
        if self.selection.is_empty and self.cursor_at_end:
            self.dismiss_completion()
        else:
            super().action_delete_right()

    def action_accept_completion(self) -> None:
        self._set_value(self.find_completion(self.value) or self.value)

    def action_cycle_matches(self, offset: int) -> None:
        if not (matches := self.find_matches()):
            return
        if self.value != self._cycled_value:
            self._typed_value = self.value
        head, name = self._split_value(self.value)
        index = matches.index(name) + offset if name in matches else min(offset, 0)
        self._cycled_value = head + matches[index % len(matches)]
        self._set_value(self._cycled_value)

    def _set_value(self, value: str) -> None:
        self.value, self.cursor_position = value, len(value)

    def _split_value(self, value: str) -> tuple[str, str]:
        """Return the text of `value` before its last name, and that name."""
        start = value.rfind(" ") + 1 if self._is_multiple else 0
        return value[:start], value[start:]


class _NameSuggester(Suggester):
    def __init__(self, name_input: NameInput) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._name_input = name_input

    @override
    async def get_suggestion(self, value: str) -> str | None:
        return self._name_input.find_completion(value)
