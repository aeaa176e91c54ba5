"""The values that are no part of a deck: settings, card aliases, fitted parameters, lessons, plans and exams."""

import json
import math
from collections import defaultdict
from datetime import date
from typing import Any, override

from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction
from quizapp.collection.sync.replica.values import ValueKind, ValueName, ValuesByName
from quizapp.config import SettingValue, format_settings, read_explicit_settings, validate_setting, validate_setting_key
from quizapp.scheduling.fsrs import DEFAULT_PARAMETERS
from quizapp.storage.card_index import merge_aliased_cards
from quizapp.storage.card_keys import add_aliases, hash_to_key, list_aliases, read_card_ids_by_key, read_card_keys
from quizapp.storage.exams import (
    ExamQuestionRow,
    ExamRow,
    ExamStage,
    QuestionSnapshot,
    get_next_exam_id,
    insert_exam,
    insert_plan,
    list_exams,
    read_exam_questions,
)
from quizapp.storage.memory import ParameterFit, insert_fit, read_latest_fit
from quizapp.storage.sync_values import delete_deck_plans, list_plans, list_seen_lessons, save_lesson_by_deck_name


class SettingValues(ValueKind):
    """Each key that `config.toml` sets, by deck name (None if it is global) and key."""

    name = "settings"

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection)
        self._path = collection.paths.config_path
        self._new_values: dict[str | None, dict[str, SettingValue | None]] = defaultdict(dict)

    @override
    def read_values(self) -> ValuesByName:
        values_by_deck = read_explicit_settings(self._path)
        return {(deck, key): value for deck, values in values_by_deck.items() for key, value in values.items()}

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        match name:
            case [str() | None as deck_name, str(key)]:
                validate_setting_key(key, deck_name)
                if value is not None:
                    validate_setting(key, value, deck_name)
                return True
        return False

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        self._new_values[name[0]][name[1]] = value
        return True

    def stage_file(self, transaction: FileTransaction) -> None:
        """Stage `config.toml` with the values that were written."""
        if self._new_values:
            old_content = self._path.read_bytes() if self._path.exists() else None
            new_content = format_settings(self._path, self._new_values).encode()
            transaction.stage_replacement(self._path, old_content, new_content)
            self._new_values.clear()


class AliasValues(ValueKind):
    """True for each pair of keys that identify the same card."""

    name = "aliases"

    @override
    def read_values(self) -> ValuesByName:
        return {tuple(sorted(pair)): True for pair in list_aliases(self.db)}

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        return list(map(type, name)) == [int, int] and all(0 <= key < 2**63 for key in name)

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        card_ids = set(read_card_ids_by_key(self.db, name).values())
        if len(card_ids) > 1:
            merge_aliased_cards(self.db, card_ids)
        else:
            add_aliases(self.db, {key: card_id for card_id in card_ids for key in name})
        return bool(card_ids)


class FitValues(ValueKind):
    """The latest run of the optimizer."""

    name = "parameter_fits"

    @override
    def read_values(self) -> ValuesByName:
        fit = read_latest_fit(self.db)
        return {(): [fit.timestamp_ms, fit.review_count, list(fit.parameters)]} if fit else {}

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        match value:
            case [int(), int(), list(parameters)]:
                return len(parameters) == len(DEFAULT_PARAMETERS) and all(map(math.isfinite, parameters))
        return value is None

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        if value is not None:
            insert_fit(self.db, ParameterFit(value[0], value[1], tuple(value[2])))
        return True


class LessonValues(ValueKind):
    """True for each lesson that was read, by its deck's own name and its topic."""

    name = "lessons"

    @override
    def read_values(self) -> ValuesByName:
        return {tuple(row): True for row in list_seen_lessons(self.db)}

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        return list(map(type, name)) == [str, str]

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        return value is None or save_lesson_by_deck_name(self.db, *name)


class PlanValues(ValueKind):
    """The latest plan of each deck, by the levels of the deck's name."""

    name = "plans"

    @override
    def read_values(self) -> ValuesByName:
        if not (rows := list_plans(self.db)):
            return {}
        keys = read_card_keys(self.db, [row.anchor_card_id for row in rows])
        return {
            tuple(row.deck_levels): [
                keys[row.anchor_card_id],
                row.levels_above_anchor,
                row.exam_date.isoformat(),
                row.minutes_per_day,
            ]
            for row in rows
        }

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        match value:
            case [int(), int(), str(exam_date), int() | None]:
                return bool(date.fromisoformat(exam_date)) and all(type(level) is str for level in name)
        return value is None

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        if value is None:
            delete_deck_plans(self.db, name)
            return True
        anchor_key, levels_above_anchor, exam_date, minutes_per_day = value
        if card_id := read_card_ids_by_key(self.db, [anchor_key]).get(anchor_key):
            delete_deck_plans(self.db, name)
            insert_plan(self.db, name, card_id, levels_above_anchor, date.fromisoformat(exam_date), minutes_per_day)
        return bool(card_id)


class ExamValues(ValueKind):
    """Each finished exam with the keys of its cards, by a hash of its content.

    An unfinished exam stays on its device, so no response can be overwritten.
    """

    name = "exams"

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection)
        self._local_names: set[ValueName] | None = None

    @override
    def read_values(self) -> ValuesByName:
        values = {}
        for exam in list_exams(self.db):
            if exam.is_finished:
                questions = read_exam_questions(self.db, exam.id)
                keys = read_card_keys(self.db, [row.card_id for row in questions])
                fields = [exam.title, exam.seed, exam.day.isoformat(), exam.time_limit_minutes, exam.elapsed_ms]
                question_fields = [
                    [list(row.snapshot), row.is_self_graded, row.responses, row.is_flagged, row.elapsed_ms, row.score]
                    for row in questions
                ]
                name = (hash_to_key(json.dumps([fields, question_fields])),)
                values[name] = [fields, question_fields, [keys[row.card_id] for row in questions]]
        return values

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        match value:
            case [[str(), str(), str(day), float() | None, int()], list(questions), list(keys)]:
                has_keys = list(map(type, keys)) == [int] * len(questions)
                return bool(date.fromisoformat(day)) and has_keys and all(map(_is_exam_question, questions))
        return value is None

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        if self._local_names is None:
            self._local_names = set(self.read_values())
        if value is None or name in self._local_names:
            return True
        (title, seed, day, time_limit_minutes, elapsed_ms), question_fields, keys = value
        card_ids = read_card_ids_by_key(self.db, keys)
        if not card_ids.keys() >= set(keys):
            return False
        exam_id, exam_day = get_next_exam_id(self.db), date.fromisoformat(day)
        exam = ExamRow(exam_id, title, seed, exam_day, time_limit_minutes, elapsed_ms, ExamStage.FINISHED)
        questions = [
            ExamQuestionRow(index, card_ids[keys[index]], QuestionSnapshot(*snapshot), *progress)
            for index, (snapshot, *progress) in enumerate(question_fields)
        ]
        insert_exam(self.db, exam, questions)
        self._local_names.add(name)
        return True


def _is_exam_question(fields: object) -> bool:
    match fields:
        case [[str(), str(), str(), str(), str(), int()], bool(), list(responses), bool(), int(), float() | None]:
            return all(type(response) is str for response in responses)
    return False
