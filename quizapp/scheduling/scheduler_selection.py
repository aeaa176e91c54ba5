"""The scheduler that the settings choose for a deck."""

from collections.abc import Callable, Sequence
from datetime import date

from quizapp.config import Settings
from quizapp.scheduling.scheduler import Scheduler
from quizapp.scheduling.sm2 import SM2Scheduler
lazy from quizapp.scheduling.fsrs import MemoryModel
lazy from quizapp.scheduling.fsrs_scheduler import FSRSScheduler
lazy from quizapp.scheduling.memory_history import CardMemory

type MemoryLoader = Callable[[], tuple[MemoryModel, CardMemory | None]]


def create_deck_scheduler(
    settings: Settings, name_parts: Sequence[str], day: date, load_memory: MemoryLoader
) -> Scheduler:
    """Return the scheduler for a review on `day` in the deck `name_parts`. Only FSRS calls `load_memory`."""
    if settings.get_value("scheduler", name_parts) == "sm2":
        return SM2Scheduler()
    model, memory = load_memory()
    return FSRSScheduler(model, settings.get_value("desired_retention", name_parts), memory, day)
