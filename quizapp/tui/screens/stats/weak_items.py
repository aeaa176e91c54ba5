"""The Progress tabs that list what needs practice: topics, common mistakes and leeches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from textual.content import Content

from quizapp.collection.collection import Collection
from quizapp.scheduling.queue import CardSelection
from quizapp.scheduling.state import LEECH_LAPSE_THRESHOLD
from quizapp.study.formatting import format_count
from quizapp.study.stats.summary import (
    MISTAKE_WINDOW_DAYS,
    TOPIC_SCORE_DESCRIPTION,
    CollectionStats,
    Score,
    select_topic_cards,
)
from quizapp.tui.screens.stats.charts import render_chart_heading, render_score_header, render_score_row
from quizapp.tui.widgets.markdown import MUTED_STYLE, BlockGroup, TextBlock, render_plain_text
from quizapp.typeset import typeset_single_line


@dataclass(frozen=True, kw_only=True)
class WeakItem:
    """A row that can be drilled. `detail` is shown while the cursor is on it."""

    render_row: Callable[[int], Content]
    detail: TextBlock
    get_card_selection: Callable[[], CardSelection]


@dataclass(frozen=True, kw_only=True)
class WeakItemTab:
    heading: TextBlock
    items: list[WeakItem]
    empty_message: str


def build_topics_tab(collection: Collection, stats: CollectionStats) -> WeakItemTab:
    description = render_plain_text(TOPIC_SCORE_DESCRIPTION, MUTED_STYLE)
    items = [
        WeakItem(
            render_row=partial(_render_topic_row, entry.name, entry.score),
            detail=BlockGroup([render_plain_text(" › ".join(entry.deck.name_parts)), description]),
            get_card_selection=partial(select_topic_cards, collection, [(entry.deck_id, entry.topic)]),
        )
        for entry in stats.topic_scores
    ]
    title = render_chart_heading("Accuracy by topic", "weakest first")
    return WeakItemTab(
        heading=BlockGroup([title, lambda width: render_score_header(width - 1)]) if items else title,
        items=items,
        empty_message="Answer a few cards, and their topics will be ranked here.",
    )


def build_common_mistakes_tab(collection: Collection, stats: CollectionStats) -> WeakItemTab:
    return WeakItemTab(
        heading=render_chart_heading("Common mistakes", f"last {MISTAKE_WINDOW_DAYS} days"),
        items=[
            _build_counted_item(collection, f"{mistake.occurrence_count:,}×", mistake.text, mistake.card_ids)
            for mistake in stats.common_mistakes
        ],
        empty_message="None. A common mistake is a wrong answer that a problem recognizes and explains.",
    )


def build_leeches_tab(collection: Collection, stats: CollectionStats) -> WeakItemTab:
    subtitle = f"{stats.leech_count:,} in total; rewording or splitting one often helps" if stats.leeches else ""
    return WeakItemTab(
        heading=render_chart_heading("Leeches", subtitle),
        items=[
            _build_counted_item(collection, format_count(leech.lapse_count, "lapse"), leech.question, [leech.id])
            for leech in stats.leeches
        ],
        empty_message=f"None. A leech is a card that you have forgotten {LEECH_LAPSE_THRESHOLD} times.",
    )


def _render_topic_row(name: str, score: Score, width: int) -> Content:
    return render_score_row(render_plain_text(typeset_single_line(name)), score, width)


def _build_counted_item(collection: Collection, count_text: str, markdown: str, card_ids: list[int]) -> WeakItem:
    count_cell = Content.styled(f"{count_text:>9}  ", "bold $text-error")
    return WeakItem(
        render_row=lambda _: count_cell + render_plain_text(typeset_single_line(markdown)),
        detail=markdown,
        get_card_selection=lambda: CardSelection(collection.deck_tree.root.get_subtree_deck_ids(), card_ids),
    )
