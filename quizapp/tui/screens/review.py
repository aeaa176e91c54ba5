"""The review session's screen, and the summary that follows it."""

from collections.abc import Sequence
from typing import override

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from quizapp.collection.media import create_media_resolver
from quizapp.scheduling.state import Rating, SchedulingState
from quizapp.study.attempt import Attempt, format_card_location
from quizapp.study.formatting import format_count, format_interval, format_next_interval
from quizapp.study.review import EXTRA_CARD_COUNT, ReviewSession
from quizapp.tui.base_screen import BaseScreen, MessageBody
from quizapp.tui.held_key_guard import HeldKeyGuard
from quizapp.tui.screens.card import CARD_KEYS_HELP
from quizapp.tui.screens.card_session import EDITING_KEYS_HELP, BaseSessionScreen
from quizapp.tui.themes import RATING_COLORS
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec, render_count_bar
from quizapp.tui.widgets.markdown import MarkdownView, join_lines, render_plain_text
lazy from quizapp.tui.screens.lesson import LessonScreen

_PREFETCH_DELAY_SECONDS = 0.1  # after the card is painted, but before anyone can have read it


class ReviewScreen(BaseSessionScreen[ReviewSession]):
    """Asks the cards of a `ReviewSession`, and records a rating for each."""

    HELP_MARKDOWN = f"""
Think of the answer before you look, and then rate your recall. A typed or picked answer is
graded for you, and you can override the suggested rating.

| Once the answer shows | |
|---|---|
| 1 Again | You forgot. The card repeats today, and its interval starts over. |
| 2 Hard | You only just recalled it. The card repeats today, and then after the interval shown. |
| 3 Good | You recalled it. |
| 4 Easy | It took no effort. |
| Space or Enter | The suggested rating, shown as ▸ ◂ |
{CARD_KEYS_HELP}
| Outside the answer box | |
|---|---|
| u | Undo, as often as you like. Ctrl+Z works in the box too. |
| s | Suspend this card |
| b | Bury it until tomorrow |
{EDITING_KEYS_HELP}"""
    BINDINGS = [
        *(Binding(str(rating.value), f"rate_card({rating.value})", show=False, priority=True) for rating in Rating),
        Binding("ctrl+z,u", "undo", "Undo", priority=True),
        Binding("s", "suspend_card", show=False, priority=True),
        Binding("b", "bury_card", show=False, priority=True),
    ]

    def __init__(self, session: ReviewSession, *, follows_lesson: bool = False) -> None:
        super().__init__(session)
        self._key_guard = HeldKeyGuard(self) if follows_lesson else None  # for the first card only

    @override
    def build_result_buttons(self, attempt: Attempt) -> Sequence[ButtonSpec]:
        return [
            ButtonSpec(
                label=f"{rating.value} {rating.name.title()}",
                caption=format_next_interval(rating, interval_days),
                action=f"rate_card({rating.value})",
                color=RATING_COLORS[rating],
                is_default=rating is attempt.suggested_rating,
            )
            for rating, interval_days in self.session.get_next_intervals().items()
        ]

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return (self.session.can_undo or None) if action == "undo" else super().check_action(action, parameters)

    @override
    def action_reveal_answer(self) -> None:
        if self._key_guard:
            self._key_guard.run_unless_held(super().action_reveal_answer)
        else:
            super().action_reveal_answer()

    def action_rate_card(self, rating_value: int) -> None:
        self.session.rate_card(Rating(rating_value))
        self._show_next_card()

    def action_undo(self) -> None:
        self.session.undo()
        self._show_next_card()

    def action_suspend_card(self) -> None:
        self.session.suspend_card()
        self._show_next_card()
        self.base_app.show_notification("Suspended. Undo brings it back.")

    def action_bury_card(self) -> None:
        self.session.bury_card()
        self._show_next_card()
        self.base_app.show_notification("Buried until tomorrow. Undo brings it back.")

    def _show_next_card(self) -> None:
        if self._key_guard:
            self._key_guard.restart_delay()  # a pending reveal must not reach the next card
            self._key_guard = None
        self.base_app.dismiss_notifications()
        self.show_current_card()

    @override
    def show_current_card(self) -> None:
        """Show the session's current card or its lesson, or the summary if there is no card."""
        session = self.session
        while session.notifications:
            self.base_app.show_notification(session.notifications.pop(0), "warning")
        if session.current_card is None:
            self.attempt = None
            self.app.switch_screen(ReviewSummaryScreen(session))
            return
        if session.pending_lesson:
            self.attempt = None
            self.app.switch_screen(LessonScreen(session, lambda: ReviewScreen(session, follows_lesson=True)))
            return
        card = session.current_card.stored_card
        completed_count, remaining_count = session.completed_count, session.remaining_count
        prefix = "new · " if card.scheduling_state.is_new else ""
        status = f"{prefix}{completed_count:,} done, {remaining_count:,} left"
        self.title_bar.set_text(format_card_location(session.collection, card), status)
        self.progress_line.set_progress(completed_count, completed_count + remaining_count)
        self.panel.border_subtitle = _format_card_history(card.scheduling_state)
        self.show_attempt(session.current_card.attempt, create_media_resolver(session.collection, card.deck_id))
        self.set_timer(_PREFETCH_DELAY_SECONDS, self._prefetch_next_card)

    def _prefetch_next_card(self) -> None:
        if self.attempt and (next_question := self.session.prefetch_next_card()):
            self.prerender_markdown([self.attempt.question.answer, *self.attempt.solutions, next_question.text])


class ReviewSummaryScreen(BaseScreen):
    """Shows the results of a finished `ReviewSession`, and offers to extend it."""

    HELP_MARKDOWN = """
| Key | |
|---|---|
| Enter | Home |
| m | Continue the session with more cards, past today's limits |
| u | Undo the last rating |
"""
    BINDINGS = [
        Binding("enter", "back", "Home"),
        Binding("m", "extend_session", "More cards"),
        Binding("u,ctrl+z", "undo", "Undo"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self, session: ReviewSession) -> None:
        super().__init__("Review")
        self._session, self._summary = session, session.build_summary()

    @override
    def compose_body(self) -> ComposeResult:
        summary = self._summary
        headline = "✓ Done for today" if summary.is_day_complete else "That is all for now"
        with MessageBody():
            yield MarkdownView(
                render_plain_text(headline, "bold $text-success"),
                render_plain_text(summary.result_text),
                self._render_rating_chart if summary.card_count else "",
                render_plain_text(summary.next_review_text, "bold"),
            )
            yield ButtonRow(ButtonSpec(label="Home", caption="Enter", action="back"), *self._build_extend_buttons())

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"undo": self._session.can_undo, "extend_session": bool(self._build_extend_buttons())}.get(action, True)

    def action_extend_session(self) -> None:
        self._session.extend_queue()
        self.app.switch_screen(ReviewScreen(self._session))

    def action_undo(self) -> None:
        self._session.undo()
        self.app.switch_screen(ReviewScreen(self._session))

    def _build_extend_buttons(self) -> list[ButtonSpec]:
        """Return the button that extends the session, or an empty list if no cards are left."""
        due_count = min(EXTRA_CARD_COUNT, self._summary.remaining_due_count or self._summary.deferred_due_count)
        new_count = self._summary.extra_new_count
        label = format_count(due_count, "more due card") if due_count else format_count(new_count, "more new card")
        button = ButtonSpec(label=label, caption="m", action="extend_session", color="secondary")
        return [button] if due_count or new_count else []

    def _render_rating_chart(self, width: int) -> Content:
        counts = self._summary.rating_counts
        return join_lines(
            Content(f"{rating.name.title():<6}{counts[rating]:>5,}  ")
            + render_count_bar(counts[rating], max(counts.values()), width - 14, f"${color}")
            for rating, color in RATING_COLORS.items()
        )


def _format_card_history(state: SchedulingState) -> str:
    if state.is_new:
        return "New card"
    counts = f"{format_count(state.review_count, 'review')} · {format_count(state.lapse_count, 'lapse')}"
    return f"Interval {format_interval(state.interval_days)} · {counts}"
