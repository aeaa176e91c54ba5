"""Renders the preview, the statistics and the history of the card under the cursor in Browse."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import batched

from textual.content import Content

from quizapp.cards.diagnostics import DeckError
from quizapp.cards.question import InputType, Question
from quizapp.collection.collection import Collection
from quizapp.collection.media import create_media_resolver
from quizapp.scheduling.review_log import CardHistoryEntry, LogEntryKind
from quizapp.study.card_details import CardDetails, list_markdown_texts
from quizapp.tui.themes import RATING_COLORS
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    BlockGroup,
    LabeledBlock,
    MarkdownView,
    ScrollPane,
    TextBlock,
    fit_to_width,
    join_lines,
    render_plain_text,
)
from quizapp.tui.widgets.media import MediaGallery
from quizapp.tui.widgets.question import render_part_prompt

_ANSWER_LABEL = Content.styled("→ ", "bold $text-success")
_BORDER_TITLE_MARGIN = 3
_COLUMN_GAP = 2
_MAX_STATISTICS_COLUMN_COUNT = 3
_HISTORY_HEADINGS = ("Date", "Event", "Interval", "Time")
_LOG_ENTRY_LABELS = {
    LogEntryKind.SUSPEND: "Suspended",
    LogEntryKind.UNSUSPEND: "Unsuspended",
    LogEntryKind.BURY: "Buried",
    LogEntryKind.RESCHEDULE: "Due set",
    LogEntryKind.RESET: "Reset",
    LogEntryKind.ANSWER_CHANGED: "Edited",
    LogEntryKind.QUESTION_CHANGED: "Edited",
    LogEntryKind.IMPORTED_STATE: "Imported",
}
_PRACTICE_LABELS = {LogEntryKind.DRILL: "drill", LogEntryKind.EXAM: "exam"}


class CardPreviewPane(ScrollPane, can_focus=False):
    """A card's question, answer and images, or the error that prevents building it."""

    def __init__(self, collection: Collection) -> None:
        self._view, self.gallery = MarkdownView(), MediaGallery()
        super().__init__(self._view, self.gallery, id="preview")
        self._get_media_resolver = cache(partial(create_media_resolver, collection))  # a new one reloads the images

    def show_card(self, details: CardDetails | None) -> None:
        blocks: list[TextBlock] = [render_plain_text("No card matches.", MUTED_STYLE)]
        texts, resolve_media = [], None
        if details:
            try:
                question = details.build_card().ask(details.id)
            except DeckError as error:
                blocks = [render_plain_text(f"This card has an error: {error.message}", WARNING_STYLE)]
            else:
                blocks, texts = list(_render_question_with_answer(question)), list_markdown_texts([question])
                resolve_media = self._get_media_resolver(details.deck_id)
        self._view.set_blocks(*blocks)
        self.gallery.load_media(texts, resolve_media)
        self.border_title = _render_location(details.location if details else "Preview", self.size.width)
        self.reset_scroll()


def render_card_info(details: CardDetails) -> list[TextBlock]:
    """Render the card's tags and statistics, followed by its review log."""
    tags = _render_statistic("Tags", " ".join(details.tags), "$text-secondary") if details.tags else ""
    summary = BlockGroup([tags, partial(_render_statistics_grid, list(_render_statistics(details)))])
    return [summary, partial(_render_history_table, details.history) if details.history else ""]


def _render_question_with_answer(question: Question) -> Iterator[TextBlock]:
    yield question.answer if question.is_answer_inline else question.text
    if question.options and question.input_type is not InputType.ORDERING:
        yield BlockGroup(LabeledBlock(Content.styled("○ ", MUTED_STYLE), option) for option in question.options)
    for index, part in enumerate(question.parts):
        yield BlockGroup(
            [render_part_prompt(part, index, len(question.parts)), LabeledBlock(_ANSWER_LABEL, part.answer)]
        )
    if not question.parts and not question.is_answer_inline:
        yield LabeledBlock(_ANSWER_LABEL, question.answer)
    yield from dict.fromkeys(step.solution for step in (*question.parts, question))


def _render_statistics(details: CardDetails) -> Iterator[Content]:
    state = details.scheduling_state
    yield _render_statistic("Due", str(state.due_date or "new"))
    if state.interval_days:
        yield _render_statistic("Interval", f"{state.interval_days:,} d")
    yield _render_statistic("Reviews", f"{state.review_count:,}")
    if state.is_leech:
        yield _render_statistic("Lapses", f"{state.lapse_count:,}, leech", "bold $text-error")
    elif state.review_count:
        yield _render_statistic("Lapses", f"{state.lapse_count:,}")
    if state.interval_days:
        yield _render_statistic("Ease", f"{state.sm2_state.ease}%")
    if estimate := details.recall_estimate:
        stability, difficulty = estimate.state
        yield _render_statistic("Recall", "relearn" if estimate.needs_relearning else f"{estimate.recall:.0%}")
        yield _render_statistic(
            "Stability", f"{stability:,.0f} d" if stability >= 10 else f"{max(stability, 0.1):.1f} d"
        )
        yield _render_statistic("Difficulty", f"{difficulty:.1f}")


def _render_statistic(label: str, value: str, style: str = "") -> Content:
    return Content.assemble((f"{label} ", MUTED_STYLE), render_plain_text(value, style))


def _render_statistics_grid(cells: Sequence[Content], width: int) -> Content:
    """Arrange `cells` in as many columns as fit in `width`, so that no line breaks inside a cell."""
    for column_count in range(min(len(cells), _MAX_STATISTICS_COLUMN_COUNT), 0, -1):
        widths = [max(cell.cell_length for cell in cells[index::column_count]) for index in range(column_count)]
        if _get_total_width(widths) <= width:
            break
    return join_lines(_join_cells(row, widths, width) for row in batched(cells, column_count, strict=False))


def _render_history_table(history: Sequence[CardHistoryEntry], width: int) -> Content:
    """Render one line for each entry of `history`, without the last columns if they do not fit in `width`."""
    headings = [Content.styled(heading, f"bold {MUTED_STYLE}") for heading in _HISTORY_HEADINGS]
    rows = [headings, *map(_render_history_cells, history)]
    widths = [max(cell.cell_length for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        row[2:] = [cell.pad_left(size - cell.cell_length) for cell, size in zip(row[2:], widths[2:], strict=True)]
    while len(widths) > 2 and _get_total_width(widths) > width:
        widths.pop()
    return join_lines(_join_cells(row, widths, width) for row in rows)


def _render_history_cells(entry: CardHistoryEntry) -> list[Content]:
    if entry.rating:
        event = Content.styled(entry.rating.name.title(), f"$text-{RATING_COLORS[entry.rating]}")
    else:
        event = Content(_LOG_ENTRY_LABELS.get(entry.kind, ""))
    if entry.due_date and entry.kind in (LogEntryKind.REVIEW, LogEntryKind.RESCHEDULE):
        interval = Content(f"{(entry.due_date - entry.day).days:,} d")
    else:
        interval = Content.styled(_PRACTICE_LABELS.get(entry.kind, ""), MUTED_STYLE)
    duration = f"{entry.duration_ms / 1000:.0f} s" if entry.duration_ms else ""
    return [Content.styled(str(entry.day), MUTED_STYLE), event, interval, Content.styled(duration, MUTED_STYLE)]


def _get_total_width(column_widths: Sequence[int]) -> int:
    return sum(column_widths) + _COLUMN_GAP * (len(column_widths) - 1)


def _join_cells(cells: Sequence[Content], column_widths: Sequence[int], max_width: int) -> Content:
    """Return one line of a table. Cells beyond `column_widths` are left out."""
    line = Content(" " * _COLUMN_GAP).join(map(fit_to_width, cells, column_widths, strict=False))
    return line.truncate(max_width, ellipsis=True)


def _render_location(location: str, pane_width: int) -> Content:
    """Render `location` as a border title, without the leading breadcrumbs that do not fit in `pane_width`."""
    while render_plain_text(location).cell_length > pane_width - _BORDER_TITLE_MARGIN and " › " in location:
        location = location.partition(" › ")[2]
    return render_plain_text(location)
