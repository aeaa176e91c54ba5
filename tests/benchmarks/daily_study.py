"""Median CPU milliseconds of the daily jobs, in Anki's engine and in quizapp, each on a copy of the workload."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

# Lazy, because anki.collection must be imported first to avoid a circular import.
lazy from anki.scheduler.v3 import CardAnswer

from quizapp.collection.collection import Collection
from quizapp.config import DataPaths
from quizapp.scheduling.state import Rating
from quizapp.study.overview import load_overview
from quizapp.study.review import ReviewSession
from quizapp.study.selection import select_cards
from quizapp.typeset import typeset_markdown
from tests.benchmarks import workload
from tests.benchmarks.timing import measure_median_cpu_ms

REVIEW_COUNT = 300
RUN_COUNT = 7


def time_anki(workload_directory):
    with TemporaryDirectory(dir=workload_directory) as temporary_directory:
        database_path = shutil.copy(workload_directory / workload.ANKI_DATABASE_NAME, temporary_directory)
        anki = workload.open_anki_collection(database_path)
        scheduler, current_card = anki.sched, {}

        def load_next_card():
            queued_card = scheduler.get_queued_cards().cards[0]
            card = anki.get_card(queued_card.card.id)
            card.start_timer()
            card.question()
            scheduler.describe_next_states(queued_card.states)
            current_card.update(card=card, states=queued_card.states)

        def rate_card(index):
            rating = CardAnswer.GOOD if index % 10 else CardAnswer.AGAIN
            scheduler.answer_card(scheduler.build_answer(**current_card, rating=rating))
            load_next_card()

        load_next_card()
        times_ms = {
            "counts": measure_median_cpu_ms(lambda _: scheduler.deck_due_tree(), RUN_COUNT),
            "answer": measure_median_cpu_ms(rate_card, REVIEW_COUNT),
            "search": measure_median_cpu_ms(lambda _: anki.find_cards(workload.SEARCH_TERM), RUN_COUNT),
            # The query behind the desktop app's graphs has no public wrapper.
            "statistics": measure_median_cpu_ms(lambda _: anki._backend.graphs(search="", days=0), 3),
        }
        anki.close()
    return times_ms


def time_quizapp(workload_directory):
    with TemporaryDirectory(dir=workload_directory) as temporary_directory:
        data_directory = Path(temporary_directory, "copy")
        shutil.copytree(workload_directory / workload.DATA_DIRECTORY_NAME, data_directory)
        with closing(Collection(DataPaths(data_directory))) as collection:
            selection = select_cards(collection, [workload.ROOT_DECK_NAME])
            session = ReviewSession(collection, selection, limit=2 * REVIEW_COUNT)

            def rate_card(index):
                session.rate_card(Rating.GOOD if index % 10 else Rating.AGAIN)
                typeset_markdown(session.current_card.attempt.question.text, 76)
                session.get_next_intervals()

            return {
                "counts": measure_median_cpu_ms(lambda _: load_overview(collection), RUN_COUNT),
                "answer": measure_median_cpu_ms(rate_card, REVIEW_COUNT),
            }
