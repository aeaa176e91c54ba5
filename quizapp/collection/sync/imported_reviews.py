"""Serialize imported reviews, and insert received ones without those that the log already has."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from quizapp.collection.sync.channel import InvalidPayloadError
from quizapp.collection.sync.log_payload import IMPORTED_REVIEWS_HEADER, MAX_ROW_COUNT, validate_range
from quizapp.scheduling.history_columns import IntColumn, look_up_values
from quizapp.storage import imported_review_sync
from quizapp.storage.database import Database
from quizapp.storage.imported_review_sync import IMPORTED_REVIEW_KEYS, ReviewColumns
from quizapp.storage.review_log import get_imported_entry_ids

_VALUE_TYPE = "<i8"


class ReviewMerge(NamedTuple):
    """How received reviews compare with the stored ones."""

    new_reviews: ReviewColumns
    duplicate_ids: list[int]  # of the stored reviews that were received again
    replaced_ids: list[int]  # of the stored reviews for which `new_reviews` has another version


def serialize_reviews(reviews: ReviewColumns) -> Iterator[bytes]:
    """Yield `reviews`, whose first column holds card keys, as payloads: a header and 64-bit integers by column."""
    reviews = reviews[:, np.argsort(reviews[0], kind="stable")]  # runs of equal keys compress
    for start in range(0, reviews.shape[1], MAX_ROW_COUNT):
        yield IMPORTED_REVIEWS_HEADER + reviews[:, start : start + MAX_ROW_COUNT].astype(_VALUE_TYPE).tobytes()


def parse_reviews(payload: bytes) -> ReviewColumns:
    """Return the reviews of `payload`. Raise `InvalidPayloadError` unless they are safe to store."""
    try:
        values = np.frombuffer(payload, _VALUE_TYPE, offset=len(IMPORTED_REVIEWS_HEADER))
        reviews = values.reshape(len(IMPORTED_REVIEW_KEYS), -1)
        for key, column in zip(("card_key", *IMPORTED_REVIEW_KEYS[1:]), reviews, strict=True):
            validate_range(key, int(column.min()), int(column.max()))
    except ValueError as error:
        raise InvalidPayloadError(f"its imported reviews are invalid ({error})") from error
    return reviews


def concatenate_reviews(parts: Sequence[ReviewColumns]) -> ReviewColumns:
    return np.concatenate(parts, axis=1)


def list_cards(reviews: ReviewColumns) -> list[int]:
    """Return the distinct card ids or card keys of `reviews`."""
    cards: list[int] = np.unique(reviews[0], sorted=False).tolist()
    return cards


def map_cards(reviews: ReviewColumns, mapping: Mapping[int, int]) -> tuple[ReviewColumns, ReviewColumns]:
    """Return the reviews whose card id or key is in `mapping`, with that replaced, and the other reviews."""
    keys, values = (np.fromiter(items, np.int64) for items in (mapping.keys(), mapping.values()))
    positions = look_up_values(reviews[0], keys, np.arange(1, len(keys) + 1))
    mapped = reviews[:, positions > 0]
    mapped[0] = values[positions[positions > 0] - 1]
    return mapped, reviews[:, positions == 0]


def group_reviews_by_card(reviews: ReviewColumns) -> dict[int, list[tuple[int, ...]]]:
    """Return the distinct rows of `reviews`, without the first column, by that column."""
    rows_by_card: dict[int, list[tuple[int, ...]]] = {}
    for row in dict.fromkeys(zip(*reviews.tolist(), strict=True)):
        rows_by_card.setdefault(row[0], []).append(row[1:])
    return rows_by_card


def ungroup_reviews(rows_by_card: Mapping[int, Sequence[Sequence[int]]]) -> ReviewColumns:
    """Invert `group_reviews_by_card`. There must be at least one row."""
    return np.array([(card, *row) for card, rows in rows_by_card.items() for row in rows], np.int64).T


def compare_with_stored_reviews(db: Database, received: ReviewColumns) -> ReviewMerge:
    """Compare `received`, whose first column holds card ids, with the log.

    Two imports of one review differ if their study days start at other hours. The least wins on every device.
    """
    stored_ids, stored = imported_review_sync.read_card_reviews(db, list_cards(received))
    reviews = concatenate_reviews([stored, received])
    order = np.lexsort(reviews[::-1])  # it is stable, so a stored review precedes an equal received one
    reviews, is_stored = reviews[:, order], order < len(stored_ids)
    is_unchanged = reviews[:, 1:] == reviews[:, :-1]
    is_winner = np.append(True, ~is_unchanged[:2].all(axis=0))
    has_stored_winner = is_stored[is_winner][np.cumsum(is_winner) - 1]
    is_duplicate = is_stored & is_winner & np.append(is_unchanged.all(axis=0), False)
    return ReviewMerge(
        new_reviews=reviews[:, is_winner & ~is_stored],
        duplicate_ids=stored_ids[order[is_duplicate]].tolist(),
        replaced_ids=stored_ids[order[is_stored & ~has_stored_winner]].tolist(),
    )


def insert_new_reviews(db: Database, reviews: ReviewColumns) -> list[int]:
    """Give each of `reviews`, whose first column holds card ids, an unused entry id and store it. Return those ids."""
    if not reviews.size:
        return []
    entry_ids = get_imported_entry_ids(reviews[1], reviews[0])
    order = np.argsort(entry_ids)
    entry_ids = _replace_used_ids(db, entry_ids[order])
    imported_review_sync.insert_reviews(db, entry_ids, reviews[:, order])
    inserted_ids: list[int] = entry_ids.tolist()
    return inserted_ids


def _replace_used_ids(db: Database, entry_ids: IntColumn) -> IntColumn:
    """Map the sorted `entry_ids` to the least increasing ids that are no lower and that the log does not use."""
    max_id = int(entry_ids[-1]) + 2**32  # no run of used ids is this long
    used_ids = np.sort(imported_review_sync.read_entry_ids_between(db, int(entry_ids[0]), max_id))
    # Number the unused ids consecutively, make those numbers strictly increasing, and convert them back.
    offsets = np.arange(len(entry_ids))
    numbers = np.maximum.accumulate(entry_ids - used_ids.searchsorted(entry_ids) - offsets) + offsets
    free_ids: IntColumn = numbers + (used_ids - np.arange(len(used_ids))).searchsorted(numbers, side="right")
    return free_ids
