"""Random edits, moves, deletions and undos lose no text and no history."""

import random
import re
from datetime import timedelta

import pytest

from quizapp.collection.editing.cards import add_block, delete_cards, move_cards, replace_block, tag_cards
from quizapp.collection.editing.transaction import undo_edit
from quizapp.storage.cards import read_card
from quizapp.study.card_actions import reschedule_cards
from quizapp.study.search import list_cards_in_deck_order

STEP_COUNT = 25
DECK_NAMES = ("deck0", "deck1", "New", "New::Inner")
BLOCK_TEMPLATES = (
    "Q: question {0}\nA: answer {0}",
    "Q: same\nA: same",
    "Q: word {0}  \nsecond line\t\n@reverse\n@tags t0, t1\nA: é {0}",
    "C: [left {0}] and [right {0}]",
    "Q: pick {0}\n- [x] yes\n- [ ] no",
    "Q: $\\half$ of {0}?\n@id id{0}\n@number {0} / 2\nA: ```\nQ: code\n```",
    "C: [$\\half$] or [{0}] ![](pic.png)",
)
SEPARATORS = ("\n", "\n\n", "\n\n\n", "\n<!-- keep {0} -->\n", "\n\n---\n\n", "\n\n## Topic {0}\nkeep {0}\n\n")


def build_deck_text(rng, deck_index):
    text = f'---\ntags = ["t{deck_index}"]\n---\n\\newcommand{{\\half}}{{{deck_index}/2}}\n\n'
    for number in range(10 * deck_index, 10 * deck_index + 8):
        text += (rng.choice(BLOCK_TEMPLATES) + rng.choice(SEPARATORS)).format(number)
    return text.replace("\n", rng.choice(["\n", "\r\n"]))


def read_cards(collection):
    """Return what must survive of each card, by id. Its unique due date stands for its history."""
    return {
        card.id: {
            "text": (card.question + card.answer).replace("media/", ""),
            "tags": set(card.tags),
            "deck": collection.deck_tree.nodes_by_deck_id[card.deck_id].name,
            "topic": card.topic,
            "due": card.scheduling_state.due_date,
        }
        for card in list_cards_in_deck_order(collection)
    }


def read_files(directory):
    return {path: path.read_bytes() for suffix in ("md", "png") for path in directory.rglob(f"*.{suffix}")}


def apply_random_edit(collection, rng, cards, step):
    """Make one edit, and return its result and the cards that are expected afterwards."""
    card_ids = rng.sample(sorted(cards), min(len(cards), rng.randint(1, 3)))
    deck_name, added_tag, removed_tag = rng.choice(DECK_NAMES), *rng.sample(["t0", "t1", "t2"], 2)
    match rng.choice(["tag", "move", "move", "delete", "replace"]) if cards else "add":
        case "tag":
            result = tag_cards(collection, card_ids, [added_tag], [removed_tag])
            changed_ids = {*card_ids, *result.card_ids}
            changes = {id_: {"tags": cards[id_]["tags"] - {removed_tag} | {added_tag}} for id_ in changed_ids}
        case "move":
            result = move_cards(collection, card_ids, deck_name)
            actual = read_cards(collection)
            changes = {
                id_: {"deck": deck_name, "tags": cards[id_]["tags"] | actual[id_]["tags"]}  # the new deck adds its own
                for id_ in {*card_ids, *result.card_ids}
            }
        case "delete":
            result = delete_cards(collection, card_ids)
            assert set(card_ids) <= set(result.card_ids)
            return result, {id_: card for id_, card in cards.items() if id_ not in result.card_ids}
        case "replace":
            card = read_card(collection.db, card_ids[0])
            comments = "".join(re.findall(r"\n+<!--.*", card.block_text))
            result = replace_block(collection, card, f"Q: edit {step}\nA: !{comments}")
            actual = read_cards(collection)
            [kept_id] = set(result.card_ids) & set(actual)
            cards = {id_: card for id_, card in cards.items() if id_ == kept_id or id_ not in result.card_ids}
            changes = {kept_id: {"text": f"edit {step}!", "due": collection.today, "tags": actual[kept_id]["tags"]}}
        case _:
            return add_block(collection, f"Q: added {step}\nA: !", deck_name), read_cards(collection)
    return result, {id_: card | changes.get(id_, {}) for id_, card in cards.items()}


@pytest.mark.parametrize("seed", range(5))
def test_random_edits_lose_no_text_and_no_history(collection, add_deck, tmp_path, seed):
    rng = random.Random(seed)
    (tmp_path / "pic.png").write_bytes(b"image")
    paths = [add_deck(build_deck_text(rng, index), f"deck{index}.md") for index in range(2)]
    for card_id in read_cards(collection):
        reschedule_cards(collection, [card_id], collection.today + timedelta(days=card_id))
    kept_lines = [line for path in paths for line in path.read_bytes().splitlines(keepends=True) if b"keep" in line]
    history = []

    def undo_last_edit():
        result, cards, files = history.pop()
        undo_edit(collection, result)
        assert read_files(tmp_path) == files
        assert read_cards(collection) == cards

    for step in range(STEP_COUNT):
        if history and rng.random() < 0.25:
            undo_last_edit()
            continue
        cards, files = read_cards(collection), read_files(tmp_path)
        result, expected_cards = apply_random_edit(collection, rng, cards, step)
        history.append((result, cards, files))
        assert read_cards(collection) == expected_cards
        assert collection.error_messages == []
        lines = [line for path in paths for line in path.read_bytes().splitlines(keepends=True)]
        assert [line for line in lines if b"keep" in line] == kept_lines
    while history:
        undo_last_edit()
