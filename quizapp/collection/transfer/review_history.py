"""Merge an imported review log and its scheduling states into the collection, without losing local changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from quizapp.collection.collection import Collection
from quizapp.collection.transfer.entries import ImportEntry
from quizapp.formats.anki.scheduling import AnkiHistory
from quizapp.formats.models import ConversionWarning, DraftCardKey, ImportedHistory
from quizapp.scheduling.history_columns import (
    SAME_DAY_INTERVAL,
    IntColumn,
    ReviewLogColumns,
    SchedulingStateColumns,
    look_up_values,
)
from quizapp.storage.cards import read_export_rows
from quizapp.storage.database import Database
from quizapp.storage.history_transfer import (
    ReimportState,
    insert_imported_history,
    read_reimport_state,
    read_review_columns,
)
from quizapp.storage.review_log import get_imported_entry_ids

_TIMESTAMP_SECONDS_BITS = 33

type _Mask = NDArray[np.bool_]


def import_review_history(
    collection: Collection,
    history: ImportedHistory,
    card_ids_by_key: Mapping[DraftCardKey, int],
    first_new_card_id: int,
    warnings: list[ConversionWarning],
) -> tuple[int, int]:
    """Store `history`, and return the numbers of reviews and scheduling states written.

    A card with an id below `first_new_card_id` existed before this import. It gets only the reviews that it lacks,
    and the imported state only if that is newer than its own.
    """
    db, states, reviews = collection.db, history.scheduling_states, history.review_log
    if isinstance(history, AnkiHistory):
        states = history.localize_states(collection.settings.day_starts_at)
    card_ids = np.array([card_ids_by_key.get(key, 0) for key in history.draft_card_keys], np.int64)
    group_card_ids = look_up_values(reviews.card_groups.card_ids, history.source_card_ids, card_ids)
    review_card_ids = reviews.card_groups.broadcast_to_entries(group_card_ids)
    review_mask, state_mask = review_card_ids > 0, card_ids > 0  # the rows to write
    if orphan_count := len(reviews) - int(review_mask.sum()):
        reason = "These reviews belong to cards that were deleted or not imported."
        warnings.append(ConversionWarning(location=f"{orphan_count:,} in total", reason=reason))
    if (is_existing := state_mask & (card_ids < first_new_card_id)).any():
        existing_ids = card_ids[is_existing]
        local_reviews = read_review_columns(db, existing_ids.tolist())
        local_state = read_reimport_state(db, existing_ids)
        review_mask &= ~_is_already_logged(review_card_ids, reviews.timestamp_ms, local_reviews)
        imported_reviews = ReviewLogColumns(review_card_ids, *reviews.columns[1:])
        state_mask[is_existing] = _is_imported_state_newer(
            existing_ids, states.select_rows(is_existing), imported_reviews, review_mask, local_state, local_reviews
        )
        added_groups = imported_reviews.select_rows(review_mask).card_groups
        added_counts = look_up_values(existing_ids, added_groups.card_ids, added_groups.entry_counts)
        merged_counts = local_state.current_states.review_count + added_counts
        states.review_count[is_existing] = np.maximum(states.review_count[is_existing], merged_counts)
        states.is_suspended[is_existing] |= local_state.current_states.is_suspended * (local_state.modified_at_ms > 0)

    columns = _build_log_columns(reviews, review_card_ids, reviews.get_study_days(collection.settings.day_starts_at))
    if not review_mask.all():
        columns = [column[review_mask] for column in columns]
    indices = np.flatnonzero(state_mask)[np.argsort(card_ids[state_mask])]  # SQLite writes faster in card id order
    insert_imported_history(db, collection.get_review_time(), columns, card_ids[indices], states.select_rows(indices))
    return len(columns[0]), len(indices)


def find_card_ids_by_text(
    db: Database, history: ImportedHistory, entries: Iterable[ImportEntry], deck_ids: Iterable[int]
) -> dict[DraftCardKey, int]:
    """Return the ids in `deck_ids` of the cards of `history.drafts_by_name`, except those that the user has edited."""
    card_ids_by_text: dict[tuple[str, str], list[int]] = defaultdict(list)
    for deck_id in deck_ids:
        for _, block_text, _, card_id, sibling_key in read_export_rows(db, deck_id):
            card_ids_by_text[block_text, sibling_key].append(card_id)
    block_texts = {id(entry.draft): entry.block_text for entry in entries}
    return {
        (name, sibling_key): card_ids.pop(0)
        for name, sibling_key in history.draft_card_keys
        if (card_ids := card_ids_by_text.get((block_texts.get(id(history.drafts_by_name[name]), ""), sibling_key)))
    }


def _build_log_columns(reviews: ReviewLogColumns, card_ids: IntColumn, study_days: IntColumn) -> list[IntColumn]:
    """Return the review log columns in the order that `insert_imported_history` expects."""
    entry_ids = get_imported_entry_ids(reviews.timestamp_ms, card_ids)
    # Same-day repeats are defined by our study days, which the other program's learning steps need not follow.
    previous_days = reviews.card_groups.get_previous_values(study_days, fill_value=0)
    # A card that returns to an interval of 0 was reset, so the memory model starts over.
    was_learning = reviews.card_groups.get_previous_values(reviews.previous_interval, fill_value=0) == 0
    is_restart = (reviews.previous_interval == 0) & ~was_learning
    intervals = np.maximum(reviews.previous_interval, (previous_days > 0) & ~is_restart)
    intervals = np.where(previous_days == study_days, SAME_DAY_INTERVAL, intervals)
    return [entry_ids, card_ids, study_days, reviews.rating, reviews.duration_ms, intervals]


def _is_already_logged(card_ids: IntColumn, timestamps_ms: IntColumn, local_reviews: ReviewLogColumns) -> _Mask:
    """Mark the reviews that are in `local_reviews`, to the second: an export shifts colliding timestamps by 1 ms."""
    keys = card_ids << _TIMESTAMP_SECONDS_BITS | timestamps_ms // 1000
    local_keys = local_reviews.card_id << _TIMESTAMP_SECONDS_BITS | local_reviews.timestamp_ms // 1000
    sorted_keys = np.sort(np.append(local_keys, -1))
    is_logged: _Mask = sorted_keys[sorted_keys.searchsorted(keys, side="right") - 1] == keys
    return is_logged


def _is_imported_state_newer(
    card_ids: IntColumn,
    imported_states: SchedulingStateColumns,
    imported_reviews: ReviewLogColumns,
    is_new_review: _Mask,
    local_state: ReimportState,
    local_reviews: ReviewLogColumns,
) -> _Mask:
    """Mark the `card_ids` whose imported state changed since the last import and was set after the local state."""
    local_seconds = np.maximum(_get_last_review_seconds(local_reviews, card_ids), local_state.modified_at_ms // 1000)
    has_changed = (np.array(imported_states) != np.array(local_state.imported_states)).any(axis=0)
    has_new_reviews = np.isin(card_ids, imported_reviews.card_id[is_new_review])
    has_update = has_new_reviews | (has_changed & (local_state.modified_at_ms == 0))
    is_newer: _Mask = has_update & (_get_last_review_seconds(imported_reviews, card_ids) >= local_seconds)
    return is_newer


def _get_last_review_seconds(reviews: ReviewLogColumns, card_ids: IntColumn) -> IntColumn:
    groups = reviews.card_groups
    return look_up_values(card_ids, groups.card_ids, reviews.timestamp_ms[groups.last_indices] // 1000)
