"""Conversion of scheduling states and note identifiers to and from Anki's representation."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import compress
from urllib.parse import quote, unquote

import numpy as np

from quizapp.cards.card import ANKI_ID_PREFIX
from quizapp.formats.anki.database import AnkiCardColumns, AnkiCollection
from quizapp.formats.models import DraftCardKey, ImportedHistory
from quizapp.scheduling.history_columns import IntColumn, ReviewLogColumns, SchedulingStateColumns, look_up_values
from quizapp.scheduling.sm2 import MINIMUM_EASE
from quizapp.scheduling.state import INITIAL_EASE, MAXIMUM_INTERVAL
from quizapp.scheduling.study_day import get_study_day

CARD_TYPE_NEW, CARD_TYPE_LEARNING, CARD_TYPE_REVIEW, CARD_TYPE_RELEARNING = range(4)
QUEUE_TYPE_SUSPENDED = -1
EXPORT_CREATION_DATE = date(2000, 1, 1)  # must be in the past in every time zone

_GRADUATED_REPETITION_COUNT = 2  # from here on, SM-2 multiplies the previous interval
_MAX_EASE = 10_000
_MAX_COUNTER_VALUE = 10**6
_TIMESTAMP_RANGE = range(10**9, 2**33)  # a `due` in this range is Unix time, not a day number


@dataclass(frozen=True, kw_only=True)
class AnkiHistory(ImportedHistory):
    """A history whose `scheduling_states` have Anki's due days and no review dates until they are localized."""

    step_due_seconds: IntColumn  # the Unix time at which each card's learning step ends, or 0
    rollover_hour: int | None  # Anki's, if the package stores it

    def localize_states(self, rollover_hour: int) -> SchedulingStateColumns:
        """Return the scheduling states with every date as a study day that starts at `rollover_hour`."""
        states, groups = self.scheduling_states, self.review_log.card_groups
        days, is_studied = self.review_log.get_study_days(rollover_hour), states.due_date > 0
        first_day, last_day = (
            look_up_values(self.source_card_ids, groups.card_ids, days[indices]) * is_studied
            for indices in (groups.first_indices, groups.last_indices)
        )
        # Each of Anki's days becomes the study day that contains its midpoint, and so most of its hours.
        day_offset = 0 if self.rollover_hour is None else (self.rollover_hour + 12 - rollover_hour) // 24
        due_date, has_step = states.due_date + day_offset, self.step_due_seconds > 0
        due_date[has_step] = [
            get_study_day(datetime.fromtimestamp(timestamp, UTC), rollover_hour).toordinal()
            for timestamp in self.step_due_seconds[has_step].tolist()
        ]
        # A step within one day is a same-day repeat, which no daily limit or sibling holds back.
        is_relearning = has_step & (due_date <= last_day)
        original_due = np.maximum(due_date, last_day + 1) * is_studied
        return states._replace(
            due_date=np.where(is_relearning, original_due, due_date * is_studied),
            original_due=original_due,
            first_review_date=first_day,
            last_review_date=last_day,
            is_relearning=is_relearning.astype(np.int64),
        )


def read_anki_history(
    collection: AnkiCollection, cards: AnkiCardColumns, draft_card_keys: Sequence[DraftCardKey | None]
) -> AnkiHistory | None:
    """Return the history of the studied or suspended `cards`, if any. A card whose key is None was not imported."""
    review_log = collection.read_review_log()
    states = _to_scheduling_states(cards, review_log, collection)
    has_history = (states.due_date | states.review_count | states.is_suspended) != 0
    is_selected = has_history & np.fromiter(map(bool, draft_card_keys), bool, len(draft_card_keys))
    if not is_selected.any():
        return None
    has_step = (states.due_date > 0) & (cards.due >= _TIMESTAMP_RANGE.start) & (cards.due < _TIMESTAMP_RANGE.stop)
    return AnkiHistory(
        source_card_ids=cards.id[is_selected],
        draft_card_keys=list(filter(None, compress(draft_card_keys, is_selected.tolist()))),
        scheduling_states=states.select_rows(is_selected),
        review_log=review_log,
        step_due_seconds=(cards.due * has_step)[is_selected],
        rollover_hour=collection.read_rollover_hour(),
    )


def to_anki_scheduling_columns(states: SchedulingStateColumns, positions: IntColumn) -> list[list[int] | list[str]]:
    """Return Anki's type, queue, due, ivl, factor, reps, lapses and data columns for `states`.

    Due days count from `EXPORT_CREATION_DATE`. A new card's `due` is its queue position, from `positions`.
    """
    is_studied = (states.due_date > 0) & ((states.interval_days | states.review_count) > 0)
    card_type = np.where(is_studied, CARD_TYPE_REVIEW, CARD_TYPE_NEW)
    queue = np.where(states.is_suspended, QUEUE_TYPE_SUSPENDED, card_type)
    due = np.where(is_studied, states.due_date - EXPORT_CREATION_DATE.toordinal(), positions)
    interval, factor = states.interval_days.clip(1) * is_studied, states.ease * 10 * is_studied
    columns = (card_type, queue, due, interval, factor, states.review_count, states.lapse_count)
    repetition_count = np.where(is_studied, states.repetition_count, _GRADUATED_REPETITION_COUNT)
    data = map(
        _format_custom_data,
        repetition_count.tolist(),
        states.review_count.tolist(),
        states.interval_days.tolist(),
        strict=True,
    )
    return [*(column.tolist() for column in columns), list(data)]


def guid_to_card_id(guid: str) -> str:
    """Percent-encode `guid`, which may be any text, as an `@id`, which must be one word."""
    encoded_guid = (
        guid.replace("%", "%25").replace(",", "%2C").replace("`", "%60").replace("$", "%24").replace("<", "%3C")
    )
    return ANKI_ID_PREFIX + (encoded_guid if encoded_guid.isprintable() and " " not in encoded_guid else quote(guid))


def card_id_to_guid(card_id: str) -> str:
    """Invert `guid_to_card_id`."""
    encoded_guid = card_id.removeprefix(ANKI_ID_PREFIX)
    if "%" not in encoded_guid:
        return encoded_guid
    # The GUIDs that Anki generates need only these replacements, and `unquote` is many times slower.
    guid = encoded_guid.replace("%2C", ",").replace("%60", "`").replace("%24", "$").replace("%3C", "<")
    return guid.replace("%25", "%") if guid.count("%") == guid.count("%25") else unquote(encoded_guid)


def _to_scheduling_states(
    cards: AnkiCardColumns, review_log: ReviewLogColumns, collection: AnkiCollection
) -> SchedulingStateColumns:
    """Convert Anki's `cards`, leaving what depends on the study day to `AnkiHistory.localize_states`."""
    log_entry_count = look_up_values(cards.id, review_log.card_groups.card_ids, review_log.card_groups.entry_counts)
    is_studied = cards.card_type != CARD_TYPE_NEW
    is_graduated = is_studied & (cards.card_type != CARD_TYPE_LEARNING)
    interval = cards.interval.clip(1, MAXIMUM_INTERVAL) * is_graduated
    is_reset = (cards.card_type == CARD_TYPE_RELEARNING) & (interval == 1)
    repetition_count = np.where(is_graduated & ~is_reset, _GRADUATED_REPETITION_COUNT, 0)
    if custom_data := collection.read_custom_data():
        for index in np.flatnonzero(np.isin(cards.id, list(custom_data)) & is_studied):
            stored_count = _parse_custom_data(custom_data[cards.id[index]], cards.review_count[index], interval[index])
            if stored_count is not None:
                repetition_count[index] = stored_count
    ease = (cards.ease_factor // 10).clip(MINIMUM_EASE, _MAX_EASE)
    due_date = cards.due.clip(-MAXIMUM_INTERVAL, 2 * MAXIMUM_INTERVAL) + collection.read_creation_date().toordinal()
    return SchedulingStateColumns(
        repetition_count=repetition_count,
        ease=np.where(is_studied & (cards.ease_factor != 0), ease, INITIAL_EASE),
        interval_days=interval,
        due_date=due_date * is_studied,
        original_due=due_date * is_studied,
        lapse_count=cards.lapse_count.clip(0, _MAX_COUNTER_VALUE),
        review_count=np.maximum(cards.review_count.clip(0, _MAX_COUNTER_VALUE), log_entry_count),
        first_review_date=np.zeros_like(due_date),
        last_review_date=np.zeros_like(due_date),
        is_relearning=np.zeros_like(due_date),
        is_suspended=(cards.queue == QUEUE_TYPE_SUSPENDED).astype(np.int64),
    )


def _format_custom_data(repetition_count: int, review_count: int, interval: int) -> str:
    """Store `repetition_count`, which Anki lacks, in the JSON that it preserves for custom schedulers."""
    if repetition_count == _GRADUATED_REPETITION_COUNT:
        return ""
    return rf'{{"cd": "{{\"quizapp\": [{repetition_count}, {review_count}, {interval}]}}"}}'


def _parse_custom_data(data: str, review_count: int, interval: int) -> int | None:
    """Return the repetition count in `data`, or None if it is invalid or Anki has since rescheduled the card."""
    try:
        repetition_count, *exported_state = json.loads(json.loads(data)["cd"])["quizapp"]
        is_current = exported_state == [review_count, interval]
        return max(0, min(int(repetition_count), _MAX_COUNTER_VALUE)) if is_current else None
    except ValueError, LookupError, TypeError:
        return None
