"""Reading and changing settings and deck options, for the `config` command and the Settings screen."""

from collections.abc import Mapping
from typing import Any

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.config import Settings, SettingValue, read_settings, save_settings
from quizapp.study.course import get_active_root
lazy from quizapp.study.retention_forecast import RetentionForecast, forecast_retentions

SCHEDULER_KEYS = ("scheduler", "desired_retention")


def update_settings(collection: Collection, deck: DeckNode, values: Mapping[str, SettingValue | None]) -> None:
    """Save `values` for `deck`, or globally for the root deck, and apply them. The value None removes a key."""
    save_settings(collection.paths.config_path, {deck.name or None: values})
    reload_settings(collection)


def reload_settings(collection: Collection) -> None:
    collection.settings = read_settings(collection.paths.config_path)


def find_setting_origin(settings: Settings, key: str, deck: DeckNode) -> tuple[str, ...]:
    """Return the name parts of the nearest deck, from `deck` upward, that sets `key`, or () if none does."""
    deck_values = settings.list_deck_values(key, deck.name_parts)
    return deck_values[-1][0] if deck_values else ()


def forecast_workloads(
    collection: Collection, deck: DeckNode, changes: Mapping[str, Any]
) -> tuple[list[RetentionForecast], float | None]:
    """Simulate `deck` under each scheduler. Also return the retention that applies after `changes`; None is SM-2."""
    scheduler, retention = (
        changes.get(key, collection.settings.get_value(key, deck.name_parts)) for key in SCHEDULER_KEYS
    )
    forecasts = forecast_retentions(collection, deck if deck.name_parts else get_active_root(collection), retention)
    return forecasts, retention if scheduler == "fsrs" else None
