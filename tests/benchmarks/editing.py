"""CPU time of bulk edits, beside Anki's engine and as whole commands: python -m tests.benchmarks.editing"""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from quizapp.collection.collection import Collection
from quizapp.collection.editing.cards import add_block, delete_cards, move_cards, tag_cards
from quizapp.collection.editing.transaction import undo_edit
from quizapp.config import DataPaths
from quizapp.study.search import search_cards
from tests.benchmarks import workload
from tests.benchmarks.lessons import time_command
from tests.benchmarks.timing import measure_cpu_ms, time_call

SIZES = ((1_000, 100), (100_000, 10_000))  # cards in the collection, and cards that are edited


def time_anki(directory, edited_count):
    anki = workload.open_anki_collection(directory / workload.ANKI_DATABASE_NAME)
    card_ids = anki.find_cards("", order="c.did")[:edited_count]
    note_ids = [anki.get_card(card_id).nid for card_id in card_ids]
    times_ms = {"Tag": measure_cpu_ms(anki.tags.bulk_add, note_ids, "marked")}
    times_ms["Move"] = measure_cpu_ms(anki.set_deck, card_ids, anki.decks.id("Other"))
    times_ms["Delete"] = measure_cpu_ms(anki.remove_notes, note_ids)
    times_ms["Undo"] = measure_cpu_ms(anki.undo)
    note = anki.new_note(anki.models.by_name("Basic"))
    note.fields = ["new", "card"]
    times_ms["Add one"] = measure_cpu_ms(anki.add_note, note, anki.decks.id("Other"))
    anki.close()
    return times_ms


def time_quizapp(data_directory, edited_count):
    with closing(Collection(DataPaths(data_directory))) as collection:
        card_ids = [card.id for card in search_cards(collection, f"deck:{workload.ROOT_DECK_NAME}")[:edited_count]]
        times_ms = {"Tag": measure_cpu_ms(tag_cards, collection, card_ids, ["marked"], [])}
        times_ms["Move"] = measure_cpu_ms(move_cards, collection, card_ids, "Other")
        deletion, times_ms["Delete"] = time_call(delete_cards, collection, card_ids)
        times_ms["Undo"] = measure_cpu_ms(undo_edit, collection, deletion)
        times_ms["Add one"] = measure_cpu_ms(add_block, collection, "Q: new\nA: card", "Other")
    return times_ms


def main():
    for card_count, edited_count in SIZES:
        with TemporaryDirectory() as temporary_directory:
            directory = Path(temporary_directory)
            workload.build_workload(directory, card_count, 10 * card_count)
            data_directory = directory / workload.DATA_DIRECTORY_NAME
            anki_ms, quizapp_ms = time_anki(directory, edited_count), time_quizapp(data_directory, edited_count)
            print(f"\n{f'{edited_count:,} of {card_count:,} cards, CPU ms':<36}{'Anki':>8}{'quizapp':>10}")
            for name, milliseconds in quizapp_ms.items():
                print(f"{name:<36}{anki_ms[name]:>8.1f}{milliseconds:>10.1f}")
            for command in ("tag tag:marked --add more", "move tag:marked --to Last", "delete tag:marked --yes"):
                print(f"{command:<44}{time_command(data_directory, command.split()):>10.1f}")


if __name__ == "__main__":
    main()
