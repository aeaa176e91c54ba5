"""The line-mode review and drill loops, and their `:` commands."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import click

from quizapp.cards.grading.base import Verdict
from quizapp.cli.options import print_sanitized
from quizapp.cli.plain.prompts import (
    COMMAND_PATTERN,
    format_response_prompt,
    print_calculation,
    print_current_step,
    print_last_feedback,
    print_markdown,
    prompt_and_add_card,
    prompt_for_line,
    reveal_and_print_answer,
    run_edit_loop,
    submit_and_print_feedback,
)
from quizapp.collection.collection import Collection
from quizapp.errors import QuizappError
from quizapp.scheduling.state import Rating
from quizapp.study.attempt import Attempt, CurrentCard, format_card_location, load_card_notes
from quizapp.study.formatting import format_count, format_next_interval
lazy from quizapp.collection.editing.external import DeckEditSession
lazy from quizapp.labs.registry import resolve_lab_names
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.study.lessons import Lesson
lazy from quizapp.study.review import ReviewSession

_COMMAND_ALIASES = {":later": ":bury"}
_RATINGS_BY_INPUT = {text: rating for rating in Rating for text in (str(rating.value), rating.name.lower())}
_DRILL_RESULTS_BY_INPUT = {"1": False, "wrong": False, "missed": False, "2": True, "3": True, "4": True, "right": True}

type CommandHandler = Callable[[CurrentCard, str], object]  # called with the card and the command's argument


class SessionConsole:
    """Reads the responses and commands of a session. `:quit` and the end of input raise EOFError."""

    def __init__(self, collection: Collection, extra_commands: Mapping[str, tuple[str, CommandHandler]]) -> None:
        """`extra_commands` maps the name of each session-specific command to its shortcut and handler."""
        self._collection = collection
        commands = {**extra_commands, ":help": ("?", self._print_help), ":quit": ("q", _quit_session)}
        self._names_by_shortcut = {shortcut: name for name, (shortcut, _) in commands.items()}
        self._handlers: dict[str, CommandHandler] = {
            ":hint": _print_hint,
            ":notes": self._print_notes,
            ":calc": lambda _, expression: print_calculation(expression, allow_bounds=True),
            ":show": lambda card, _: reveal_and_print_answer(card.attempt),
            **{name: handler for name, (_, handler) in commands.items()},
        }

    def print_card(self, card: CurrentCard, status: str) -> None:
        print_sanitized(f"\n{format_card_location(self._collection, card.stored_card, ' > ')} ({status})")
        print_current_step(card.attempt)
        if card.attempt.is_finished:
            print_last_feedback(card.attempt)

    def process_input_line(self, card: CurrentCard, format_final_prompt: Callable[[], str]) -> str | None:
        """Read a line and handle it as a command or a response.

        Once the attempt is finished, prompt with `format_final_prompt` and return any line that is not a command.
        """
        attempt = card.attempt
        prompt = format_final_prompt() if attempt.is_finished else format_response_prompt(attempt.current_step)
        line = prompt_for_line(prompt)
        expects_response = not (attempt.is_finished or attempt.is_recall)
        if not expects_response:
            line = self._names_by_shortcut.get(line, line)
        name, _, argument = line.partition(" ")
        if handler := self._handlers.get(_COMMAND_ALIASES.get(name, name)):
            handler(card, argument)
        # A deck about Vim or Ruby can have correct answers that look like commands.
        elif COMMAND_PATTERN.fullmatch(name) and not (expects_response and _is_correct_response(attempt, line)):
            click.echo(f"There is no command {name}. Type :help for the list.")
        elif attempt.is_finished:
            return line
        elif attempt.is_recall:
            reveal_and_print_answer(attempt)
        else:
            submit_and_print_feedback(attempt, line)
        return None

    def _print_help(self, *_: object) -> None:
        click.echo("At any prompt:\n  :hint  :notes  :calc EXPR  :show (give up)")
        click.echo("  " + "  ".join(f"{name} ({shortcut})" for shortcut, name in self._names_by_shortcut.items()))
        click.echo("The shortcuts in parentheses work at any prompt that does not ask for your answer.")

    def _print_notes(self, card: CurrentCard, _: str) -> None:
        topics = load_card_notes(self._collection, card.stored_card)
        print_markdown("\n\n".join(topic.notes for topic in topics) or "This deck has no notes.")


class PlainReviewLoop:
    """Drives a `ReviewSession` in line mode."""

    def __init__(self, session: ReviewSession) -> None:
        self._session = session
        commands: dict[str, tuple[str, CommandHandler]] = {
            ":undo": ("u", self._undo_action),
            ":suspend": ("s", lambda *_: session.suspend_card()),
            ":bury": ("b", lambda *_: session.bury_card()),
            ":edit": ("e", self._edit_card),
            ":add": ("a", self._add_card),
        }
        self._console = SessionConsole(session.collection, commands)

    def run(self) -> None:
        """Review until the queue is empty or the student quits, and then print the summary."""
        if self._session.current_card:
            click.echo(f"{format_count(self._session.remaining_count, 'card')} to study. Type :help for the commands.")
        try:
            while card := self._session.current_card:
                self._review_card(card)
        except EOFError, KeyboardInterrupt:
            click.echo()
        self._print_notifications()
        summary = self._session.build_summary()
        click.echo(f"\n{summary.result_text} {summary.next_review_text}")

    def _review_card(self, card: CurrentCard) -> None:
        self._print_notifications()
        if lesson := self._session.pending_lesson:
            _print_lesson(lesson)
            self._session.complete_lesson()
        self._console.print_card(card, f"{self._session.remaining_count:,} left")
        while self._session.current_card is card:
            line = self._console.process_input_line(card, lambda: self._format_rating_prompt(card.attempt))
            if line is None:
                continue
            if rating := _RATINGS_BY_INPUT.get(line.lower()) if line else card.attempt.suggested_rating:
                self._session.rate_card(rating)
            else:
                click.echo("Type 1, 2, 3 or 4, or :help.")

    def _format_rating_prompt(self, attempt: Attempt) -> str:
        choices = "; ".join(
            f"{rating.value} {rating.name.title()} ({format_next_interval(rating, days, abbreviate=False)})"
            for rating, days in self._session.get_next_intervals().items()
        )
        return f"{choices}.\nRating (Enter is {attempt.suggested_rating.name.title()}):"

    def _edit_card(self, card: CurrentCard, _: str) -> None:
        collection = self._session.collection
        with _report_errors():
            run_edit_loop(DeckEditSession.from_card(collection, card.stored_card.id))
        known_errors = set(collection.error_messages)
        click.echo(str(self._session.reload_decks()) or "No card changed.")
        self._session.notifications += [error for error in collection.error_messages if error not in known_errors]

    def _add_card(self, *_: object) -> None:
        with _report_errors():
            prompt_and_add_card(self._session.collection)

    def _undo_action(self, *_: object) -> None:
        if self._session.can_undo:
            with _report_errors():
                self._session.undo()
        else:
            click.echo("There is nothing to undo.")

    def _print_notifications(self) -> None:
        while self._session.notifications:
            print_sanitized(self._session.notifications.pop(0))


def run_drill_loop(session: DrillSession) -> None:
    """Drive `session` in line mode until the student quits, and then print the score."""
    console = SessionConsole(session.collection, {})
    click.echo("A drill continues until you type :quit. Type :help for the commands.")
    try:
        while True:
            status = f"{session.score} right" if session.score.question_count else "drill"
            console.print_card(session.current_card, status)
            session.record_result(_prompt_for_drill_result(console, session))
            session.load_next_card()
    except EOFError, KeyboardInterrupt:
        session.finish()
    click.echo(f"\n\nYour score: {session.score_text}." if session.score_text else "")


def _prompt_for_drill_result(console: SessionConsole, session: DrillSession) -> bool:
    """Process input until the student confirms or overrides the result, and return whether it is correct."""

    def format_prompt() -> str:
        return f"1 Wrong; 3 Right (Enter is {'Right' if session.is_correct_by_default else 'Wrong'}):"

    while (line := console.process_input_line(session.current_card, format_prompt)) != "":
        if line is None:
            continue
        if line.lower() in _DRILL_RESULTS_BY_INPUT:
            return _DRILL_RESULTS_BY_INPUT[line.lower()]
        click.echo("Type 1 or 3, or :help.")
    return session.is_correct_by_default


def _is_correct_response(attempt: Attempt, text: str) -> bool:
    previous_texts = [response.text for response in attempt.responses]
    return attempt.current_step.grade(text, previous_texts).verdict is Verdict.CORRECT


def _print_lesson(lesson: Lesson) -> None:
    click.echo("\nLesson")
    print_markdown(lesson.markdown)
    for lab in resolve_lab_names(lesson.lab_names):
        click.echo(f"\nLab: {lab.title} (quizapp lab {lab.name})")


def _print_hint(card: CurrentCard, _: str) -> None:
    print_markdown(f"Hint: {card.attempt.reveal_next_hint()}" if card.attempt.has_hint else "There is no further hint.")


def _quit_session(*_: object) -> None:
    raise EOFError


@contextmanager
def _report_errors() -> Iterator[None]:
    """Print and suppress a QuizappError, so that a failed command does not end the session."""
    try:
        yield
    except QuizappError as error:
        print_sanitized(str(error))
