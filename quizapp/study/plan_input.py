"""Setting a plan from the text that the user types, in the `plan` command or on the Plan screen."""

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.errors import QuizappError
from quizapp.study.dates import parse_exam_date
from quizapp.study.plans import ExamPlan, find_deck_plan, set_deck_plan

MAX_MINUTES_PER_DAY = 24 * 60
_MAX_MINUTES_LENGTH = 9  # digits


def update_deck_plan(
    collection: Collection, deck: DeckNode, date_text: str | None, minutes_text: str | None
) -> ExamPlan:
    """Create or change the plan of `deck` from the user's input. None keeps a value of the current plan.

    Raise QuizappError if a text is invalid, or if there is no exam date.
    """
    plan = find_deck_plan(collection, deck)
    minutes_per_day = plan.minutes_per_day if plan else None
    if minutes_text is not None:
        minutes_per_day = _parse_minutes_per_day(minutes_text)
    if date_text is not None:
        return set_deck_plan(collection, deck, parse_exam_date(date_text, collection.today), minutes_per_day)
    if plan is None:
        raise QuizappError(f"There is no plan for {deck.name or 'all decks'} yet, so an exam date is required.")
    return set_deck_plan(collection, deck, plan.exam_date, minutes_per_day)


def _parse_minutes_per_day(text: str) -> int | None:
    """Return the time budget in `text`, or None for "none"."""
    text = text.strip()
    if text.casefold() == "none":
        return None
    if not (text.isdecimal() and len(text) <= _MAX_MINUTES_LENGTH and 1 <= int(text) <= MAX_MINUTES_PER_DAY):
        raise QuizappError(
            f"Minutes per day must be a whole number from 1 to {MAX_MINUTES_PER_DAY}, or none, not {text[:20]!r}."
        )
    return int(text)
