"""The lines above Home's deck list: today's workload, the next step and the readiness for each exam."""

from collections.abc import Iterator
from datetime import date
from functools import partial

from textual.content import Content

from quizapp.collection.deck_tree import DeckNode
from quizapp.scheduling.queue import CardSelection
from quizapp.study.formatting import format_queue_counts, format_relative_date
from quizapp.study.next_step import NextStep
from quizapp.study.overview import CollectionOverview
from quizapp.study.plans import ExamPlan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.tui.widgets.markdown import MUTED_STYLE, TextBlock, fit_to_width, render_plain_text
lazy from quizapp.study import plan_formatting
lazy from quizapp.study.readiness import Readiness

_SEPARATOR = " · "


def render_workload(overview: CollectionOverview, deck: DeckNode, step: NextStep | None) -> Iterator[TextBlock]:
    """Yield the counts of all decks, and then `step` in the selected `deck` or else the date of the next review."""
    queue_builder, deck_ids = overview.queue_builder, overview.active_root.get_subtree_deck_ids()
    is_unstarted = overview.unstarted_course is not None and deck in overview.unstarted_course.walk()
    counts = queue_builder.get_counts(deck_ids)
    yield render_plain_text(
        "Today's reviews are done" if step and not any(counts) and not is_unstarted else format_queue_counts(counts),
        "bold",
    )
    if counts.backlog_count:
        subject = "New cards outside your plan" if counts.new_count else "New cards"
        yield render_plain_text(f"{subject} are paused until the backlog is cleared.", MUTED_STYLE)
    if is_unstarted:
        yield render_plain_text("Press Enter to start the built-in course. It adds no cards until studied.")
    elif not overview.counts_by_deck[deck].card_count:
        yield render_plain_text("This deck is empty. Press a to add a card.")
    elif step:
        location = f" in {step.deck.name_parts[-1]}" if step.deck.name_parts and not step.topic else ""
        yield partial(fit_to_width, render_plain_text(f"Press Enter to {step.description}{location}."))
    elif any(counts):
        yield render_plain_text("This deck has nothing left for today.", MUTED_STYLE)
    elif next_date := queue_builder.get_next_study_date(CardSelection(deck_ids)):
        yield render_plain_text(f"Next review: {format_relative_date(next_date, queue_builder.today)}.", MUTED_STYLE)


def render_countdown(plan: ExamPlan, queue_builder: QueueBuilder) -> TextBlock:
    line = render_plain_text(plan_formatting.format_exam_countdown(plan, queue_builder.today), "bold $text-accent")
    if budget := queue_builder.time_budgets.get(plan.id):
        line += render_plain_text(f" {budget.spent_seconds / 60:.0f} of {plan.minutes_per_day} min today.", MUTED_STYLE)
    return partial(fit_to_width, line)


def render_readiness(readiness: Readiness | None, today: date) -> Iterator[TextBlock]:
    """Yield two lines, also while `readiness` is loading, so that the deck list does not move."""
    if readiness is None:
        yield from (render_plain_text("Estimating exam-day recall…", MUTED_STYLE), Content(" "))
        return
    yield render_plain_text(plan_formatting.format_recall_estimate(readiness.forecast))
    labels = [f"Seen {plan_formatting.format_percentage(readiness.forecast.coverage)}"]
    if readiness.last_mock_score:
        labels.append(f"Last mock exam {readiness.last_mock_score}")
    if readiness.problem_score.question_count:
        labels.append(f"Recent problems {readiness.problem_score}")
    if mock_date := readiness.next_mock_date:
        labels.append(
            f"Next mock exam {'today' if mock_date == today else plan_formatting.format_short_date(mock_date)}"
        )
    yield partial(_render_labels, Content(), labels, _SEPARATOR)


def render_weakest_topics(readiness: Readiness) -> TextBlock:
    labels = [f"{topic.name} ({topic.score})" for topic in readiness.weakest_topics]
    return partial(_render_labels, render_plain_text("Weakest: ", MUTED_STYLE), labels, ", ") if labels else ""


def _render_labels(prefix: Content, labels: list[str], separator: str, width: int) -> Content:
    """Render as many of `labels` as fit on one line of `width` cells, and at least the first."""
    line = prefix + render_plain_text(labels[0])
    for label in labels[1:]:
        if (extended_line := line + render_plain_text(separator + label)).cell_length > width:
            break
        line = extended_line
    return fit_to_width(line, width)
