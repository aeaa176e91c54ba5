"""Statistics queries: counts over the active cards, and the daily rollup of the review log.

The rollup keeps statistics from scanning the whole log. Writers of the log do not maintain it; it is refreshed when it
is read. The log is append-only, so its length and its last id identify the entries that have not been counted yet.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, Executable, case, delete, func, select, true, update
from sqlalchemy.dialects.sqlite import insert

from quizapp.scheduling.review_log import DailyStats
from quizapp.scheduling.state import LEECH_LAPSE_THRESHOLD, MATURE_INTERVAL_DAYS, Rating
from quizapp.storage.card_states import IS_ACTIVE, IS_NEW, IS_SCHEDULABLE
from quizapp.storage.database import Database, bypass_index, count_rows, in_json_array
from quizapp.storage.review_history import IS_PRACTICE, IS_REVIEW, IS_STATE_OF_LOGGED_CARD, is_logged_since
from quizapp.storage.review_log import BEFORE_FIRST_ENTRY_ID, get_last_entry_id
from quizapp.storage.schema import card_states, cards, daily_stats, moved_cards, review_log, stats_checkpoint

SUSPENDED_INTERVAL_KEY = -1

_ALL_DECKS_ID = 0  # the `deck_id` of the rollup rows that sum all decks
_MAX_MOVED_CARD_FRACTION = 0.25  # above this, scanning the whole log is faster than looking up each moved card

_IS_LEECH = card_states.c.lapse_count >= LEECH_LAPSE_THRESHOLD


@dataclass(frozen=True, kw_only=True)
class LeechCard:
    id: int
    question: str
    lapse_count: int


def count_cards_by_interval(db: Database, deck_ids: Sequence[int]) -> Counter[int]:
    """Return card counts by interval in days. New cards count under 0, suspended under `SUSPENDED_INTERVAL_KEY`."""
    bucket = case((card_states.c.is_suspended, SUSPENDED_INTERVAL_KEY), else_=card_states.c.interval_days)
    return _count_cards_by(db, bucket, _is_active_in(deck_ids))


def count_cards_by_ease(db: Database, deck_ids: Sequence[int]) -> Counter[int]:
    """Return card counts by ease, without new and suspended cards."""
    return _count_cards_by(db, card_states.c.ease, _is_active_in(deck_ids), IS_SCHEDULABLE, ~IS_NEW)


def count_due_cards_by_date(db: Database, deck_ids: Sequence[int], end_date: date) -> Counter[date]:
    """Return counts of schedulable cards by due date, up to and including `end_date`."""
    is_in_decks = in_json_array(card_states.c.deck_id, deck_ids)
    return _count_cards_by(db, card_states.c.due_date, is_in_decks, IS_SCHEDULABLE, card_states.c.due_date <= end_date)


def count_leeches(db: Database, deck_ids: Sequence[int]) -> int:
    return count_rows(db, card_states, _IS_LEECH, _is_active_in(deck_ids))


def read_top_leeches(db: Database, deck_ids: Sequence[int], limit: int) -> list[LeechCard]:
    """Return up to `limit` leeches, highest lapse count first."""
    question = select(cards.c.question).where(cards.c.id == card_states.c.card_id).label("question")
    query = (
        select(card_states.c.card_id, question, card_states.c.lapse_count)
        .where(_IS_LEECH, _is_active_in(deck_ids))
        .order_by(card_states.c.lapse_count.desc(), card_states.c.card_id)
        .limit(limit)
    )
    return [
        LeechCard(id=row.card_id, question=row.question, lapse_count=row.lapse_count) for row in db.fetch_rows(query)
    ]


def read_common_mistakes_since(db: Database, deck_ids: Sequence[int], start_date: date) -> list[tuple[int, str]]:
    """Return the `card_id` and `explanation` of each common mistake made since `start_date`, oldest first."""
    steps = func.json_each(review_log.c.details, "$.steps").table_valued("key", "value")
    explanation = func.json_extract(steps.c.value, "$.slip")
    return db.fetch_rows(
        select(review_log.c.card_id, explanation.label("explanation"))
        .join_from(review_log, card_states, IS_STATE_OF_LOGGED_CARD)
        .join(steps, true())
        .where(review_log.c.details.is_not(None), is_logged_since(start_date), _is_active_in(deck_ids))
        .where(explanation != "")
        .order_by(review_log.c.id, steps.c.key)
    )


def read_daily_stats(db: Database, deck_ids: Sequence[int] | None) -> dict[date, DailyStats]:
    """Return the totals for each day that has any, oldest first. None selects all decks, including removed ones."""
    refresh_daily_stats(db)
    query = (
        select(daily_stats.c.day, *map(func.sum, daily_stats.c[DailyStats._fields]))
        .where(in_json_array(daily_stats.c.deck_id, [_ALL_DECKS_ID] if deck_ids is None else deck_ids))
        .group_by(daily_stats.c.day)
        .order_by(daily_stats.c.day)
    )
    return {day: DailyStats._make(counts) for day, *counts in db.fetch_rows(query) if any(counts)}


def refresh_daily_stats(db: Database) -> None:
    """Bring the rollup up to date with the review log.

    Counting runs without the write lock, which reviews need, and is retried if the checkpoint changes meanwhile.
    """
    while True:
        with db.begin_read_transaction():
            checkpoint = db.execute(select(stats_checkpoint)).one()
            entry_count, moved_card_count = count_rows(db, review_log), count_rows(db, moved_cards)
            if entry_count == checkpoint.entry_count and not moved_card_count:
                return
            last_entry_id = get_last_entry_id(db)
            appended_count = count_rows(db, review_log, review_log.c.id > checkpoint.last_entry_id)
            needs_rebuild = (
                not checkpoint.entry_count
                or checkpoint.entry_count + appended_count != entry_count  # an import inserted entries with older ids
                or moved_card_count > _MAX_MOVED_CARD_FRACTION * count_rows(db, card_states)
            )
            deltas = _compute_deltas(db, BEFORE_FIRST_ENTRY_ID if needs_rebuild else checkpoint.last_entry_id)
        with db.begin_transaction():
            if db.execute(select(stats_checkpoint)).one() == checkpoint:
                if needs_rebuild:
                    db.execute(delete(daily_stats))
                db.execute_many(_build_add_delta_statement(), deltas)
                db.execute(update(stats_checkpoint), last_entry_id=last_entry_id, entry_count=entry_count)
                db.execute(delete(moved_cards))
                return


def count_inserted_entries(db: Database, entry_ids: Iterable[int]) -> None:
    """Add those of the new `entry_ids` that precede the checkpoint to the rollup, which would otherwise be rebuilt.

    Call this in the transaction that inserts them.
    """
    checkpoint = db.execute(select(stats_checkpoint)).one()
    if not checkpoint.entry_count or not (ids := [id_ for id_ in entry_ids if id_ <= checkpoint.last_entry_id]):
        return
    undo = review_log.alias("undo")
    is_inserted = in_json_array(review_log.c.id, ids)
    is_undone = review_log.c.id.in_(select(undo.c.undone_entry_id).where(in_json_array(undo.c.id, ids)))
    moved_deck_id = select(moved_cards.c.deck_id).where(moved_cards.c.card_id == card_states.c.card_id)
    deck_id = func.coalesce(moved_deck_id.scalar_subquery(), card_states.c.deck_id)
    signed_queries = [
        (sign, _select_daily_counts(deck_id, IS_STATE_OF_LOGGED_CARD, condition))
        for sign, condition in ((+1, is_inserted), (-1, is_undone))
    ]
    db.execute_many(_build_add_delta_statement(), _fetch_deltas(db, signed_queries))
    db.execute(update(stats_checkpoint), entry_count=checkpoint.entry_count + len(ids))


def invalidate_daily_stats(db: Database) -> None:
    """Make the next read rebuild the rollup. Call this in a transaction that deletes log entries."""
    db.execute(update(stats_checkpoint).values(entry_count=0, deck_move_count=stats_checkpoint.c.deck_move_count + 1))


def _is_active_in(deck_ids: Sequence[int]) -> ColumnElement[bool]:
    # One table scan is faster than a row lookup for each entry of the deck index.
    return in_json_array(bypass_index(card_states.c.deck_id), deck_ids) & IS_ACTIVE


def _count_cards_by[T](db: Database, key: ColumnElement[T], *conditions: ColumnElement[bool]) -> Counter[T]:
    query = select(key.label("bucket"), func.count()).where(*conditions).group_by("bucket")
    return Counter(dict(db.fetch_rows(query)))


def _compute_deltas(db: Database, counted_id: int) -> list[dict[str, Any]]:
    """Return the rows to add to a rollup that includes the log up to the entry `counted_id`."""
    db.execute_sql("PRAGMA cache_size = -16000")  # in KiB: enough for `card_states` and for sorting
    undo = review_log.alias("undo")
    undone_ids = select(undo.c.undone_entry_id).where(undo.c.undone_entry_id.is_not(None))
    is_newly_undone = review_log.c.id.in_(undone_ids.where(undo.c.id > counted_id))
    signed_queries = [
        (+1, _select_daily_counts(card_states.c.deck_id, IS_STATE_OF_LOGGED_CARD, review_log.c.id > counted_id)),
        (-1, _select_daily_counts(card_states.c.deck_id, IS_STATE_OF_LOGGED_CARD, is_newly_undone)),
    ]
    if counted_id != BEFORE_FIRST_ENTRY_ID:
        # `bypass_index` makes SQLite scan `moved_cards` and look up their entries, instead of scanning the log.
        moved_card_id = bypass_index(moved_cards.c.card_id)
        was_counted = (
            (review_log.c.card_id == moved_card_id)
            & (bypass_index(review_log.c.id) <= counted_id)
            & review_log.c.id.not_in(undone_ids.where(bypass_index(undo.c.id) <= counted_id))
        )
        signed_queries += [
            (+1, _select_daily_counts(card_states.c.deck_id, card_states.c.card_id == moved_card_id, was_counted)),
            (-1, _select_daily_counts(moved_cards.c.deck_id, was_counted)),
        ]
    return _fetch_deltas(db, signed_queries)


def _fetch_deltas(db: Database, signed_queries: Iterable[tuple[int, Executable]]) -> list[dict[str, Any]]:
    """Return the rollup rows for `signed_queries`: pairs of +1 or -1 and a result of `_select_daily_counts`."""
    counts_by_day: dict[date, list[Sequence[int]]] = defaultdict(list)
    rows = []
    for sign, query in signed_queries:
        for deck_id, day, *counts in db.fetch_rows(query):
            signed_counts = counts if sign > 0 else [-count for count in counts]
            rows.append((deck_id, day, *signed_counts))
            counts_by_day[day].append(signed_counts)
    rows += [(_ALL_DECKS_ID, day, *map(sum, zip(*counts, strict=True))) for day, counts in counts_by_day.items()]
    keys = ("deck_id", "day", *DailyStats._fields)
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _select_daily_counts(deck_id: ColumnElement[int], *conditions: ColumnElement[bool]) -> Executable:
    """Select `deck_id`, the day and the fields of `DailyStats`, over the entries that satisfy `conditions`."""
    is_passed = review_log.c.rating > Rating.AGAIN
    is_young = IS_REVIEW & review_log.c.previous_interval.between(1, MATURE_INTERVAL_DAYS - 1)
    is_mature = IS_REVIEW & (review_log.c.previous_interval >= MATURE_INTERVAL_DAYS)
    aggregates = {
        "review_count": func.count().filter(IS_REVIEW),
        "practice_count": func.count().filter(IS_PRACTICE),
        "duration_ms": func.coalesce(func.sum(review_log.c.duration_ms), 0),
        "young_count": func.count().filter(is_young),
        "young_passed_count": func.count().filter(is_young & is_passed),
        "mature_count": func.count().filter(is_mature),
        "mature_passed_count": func.count().filter(is_mature & is_passed),
    }
    return (
        select(deck_id, review_log.c.day, *(aggregates[field] for field in DailyStats._fields))
        .where(IS_REVIEW | IS_PRACTICE, *conditions)
        .group_by(review_log.c.day, deck_id)
    )


def _build_add_delta_statement() -> Executable:
    statement = insert(daily_stats)
    sums = {daily_stats.c[key]: daily_stats.c[key] + statement.excluded[key] for key in DailyStats._fields}
    return statement.on_conflict_do_update(index_elements=["deck_id", "day"], set_=sums)
