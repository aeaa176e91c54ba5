"""Global card keys, which identify a card on every device, unlike its id.

A key is a hash of the text with which its card was first stored, so devices that store the same card agree without
communicating. It is computed on demand, at the latest before that text changes, so an import does not pay for it.
An alias is a further key of a card: the one that another device gave it, or would give its edited text.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count
lazy from hashlib import blake2b

from sqlalchemy import ColumnElement, func, insert, select, true, update

from quizapp.storage.database import Database, in_json_array
from quizapp.storage.decks import SourceKind
from quizapp.storage.schema import card_keys, card_states, cards, decks, sources
lazy from quizapp.cards.card import ANKI_ID_PREFIX
lazy from quizapp.storage.raw_driver import batch_rows, bulk_insert_rows

# Equal cards in two decks that the app wrote are distinct. A linked file has no name that devices agree on.
_SCOPE = func.iif((sources.c.kind == SourceKind.MANAGED) & (decks.c.path == ""), sources.c.location, "")


def hash_to_key(*parts: str | int) -> int:
    """Return a non-negative 63-bit hash of `parts`. It is stored and exchanged, so it must never change."""
    content = "\0".join(map(str, parts)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(content, digest_size=8).digest()) >> 1


def is_global_id(declared_id: str) -> bool:
    """Return whether the key of a card with `declared_id` is independent of its text."""
    return declared_id.startswith(ANKI_ID_PREFIX)


def compute_text_key(scope: str, declared_id: str | None, sibling_key: str, question: str, answer: str) -> int:
    """Return the key of the first card that is stored with this text in `scope`."""
    if declared_id and is_global_id(declared_id):
        return hash_to_key(declared_id, sibling_key)
    return hash_to_key(scope, declared_id or "", sibling_key, question, answer)


def assign_missing_keys(db: Database, given_keys: Mapping[int, int] = frozendict()) -> None:
    """Give a key to each card that has none: its unused key in `given_keys`, by card id, or else its text's."""
    if not db.fetch_scalar(select(cards.c.id).where(_has_no_key()).limit(1)):
        return
    with db.begin_transaction():
        rows = db.fetch_rows(
            select(cards.c.id, _SCOPE, *cards.c["declared_id", "sibling_key", "question", "answer"])
            .select_from(cards.join(card_states).join(decks).join(sources))
            .where(_has_no_key())
            .order_by(cards.c.id)
        )
        keys = {row[0]: given_keys[row[0]] if row[0] in given_keys else compute_text_key(*row[1:]) for row in rows}
        if len(set(keys.values())) < len(keys) or read_card_ids_by_key(db, keys.values()):
            _replace_used_keys(keys, set(db.execute(select(card_keys.c.key)).scalars()), given_keys)
        key_rows = batch_rows(sorted((key, card_id) for card_id, key in keys.items()))
        bulk_insert_rows(db, card_keys, ("key", "card_id"), key_rows, null_sentinels={}, constants={"is_alias": False})


def read_card_keys(db: Database, card_ids: Iterable[int] | None = None) -> dict[int, int]:
    """Return the key of all cards, or of `card_ids`, by card id. This calls `assign_missing_keys`, so it may write."""
    assign_missing_keys(db)
    query = select(card_keys.c.card_id, card_keys.c.key).where(~card_keys.c.is_alias)
    return dict(db.fetch_rows(query if card_ids is None else query.where(in_json_array(card_keys.c.card_id, card_ids))))


def read_card_ids_by_key(db: Database, keys: Iterable[int]) -> dict[int, int]:
    """Return the card id of each of `keys` that is a key or an alias here. Call `assign_missing_keys` first."""
    return dict(db.fetch_rows(select(card_keys.c.key, card_keys.c.card_id).where(in_json_array(card_keys.c.key, keys))))


def add_aliases(db: Database, card_ids_by_key: Mapping[int, int]) -> None:
    """Make each key of `card_ids_by_key` an alias of its card, unless it already identifies a card."""
    rows = ({"key": key, "card_id": card_id, "is_alias": True} for key, card_id in card_ids_by_key.items())
    db.execute_many(insert(card_keys).prefix_with("OR IGNORE"), rows)


def add_text_aliases(db: Database, card_ids: Iterable[int]) -> None:
    """Alias those of `card_ids` whose file is not synced to the key that a device would give their current text."""
    rows = db.fetch_rows(
        select(cards.c.id, *cards.c["declared_id", "sibling_key", "question", "answer"])
        .select_from(cards.join(card_states).join(decks).join(sources))
        .where(in_json_array(cards.c.id, card_ids), sources.c.kind != SourceKind.MANAGED)
    )
    add_aliases(db, {compute_text_key("", *row[1:]): row.id for row in rows})


def transfer_keys(db: Database, old_card_id: int, new_card_id: int) -> None:
    """Make all keys of `old_card_id`, which must have no log entries, aliases of `new_card_id`."""
    old_key = read_card_keys(db, [old_card_id])[old_card_id]
    db.execute(update(card_keys).filter_by(card_id=old_card_id).values(card_id=new_card_id, is_alias=True))
    db.execute(insert(card_keys), key=hash_to_key("merged", old_key), card_id=old_card_id, is_alias=False)


def read_aliased_card_ids(db: Database) -> dict[int, int]:
    """Return the id of each card that has an alias, by each of its keys."""
    aliases = card_keys.alias()
    aliased_ids = select(aliases.c.card_id).where(aliases.c.is_alias == true())
    return dict(db.fetch_rows(select(card_keys.c.key, card_keys.c.card_id).where(card_keys.c.card_id.in_(aliased_ids))))


def list_aliases(db: Database) -> list[tuple[int, int]]:
    """Return each alias with the key of its card."""
    aliases = card_keys.alias()
    query = select(aliases.c.key, card_keys.c.key).join_from(
        aliases, card_keys, aliases.c.card_id == card_keys.c.card_id
    )
    return db.fetch_rows(query.where(aliases.c.is_alias == true(), ~card_keys.c.is_alias))


def _has_no_key() -> ColumnElement[bool]:
    """Keys are assigned to all cards at once, so only the newest cards can lack one."""
    return cards.c.id > select(func.coalesce(func.max(card_keys.c.card_id), 0)).scalar_subquery()


def _replace_used_keys(keys: dict[int, int], used_keys: set[int], given_keys: Mapping[int, int]) -> None:
    """Make the values of `keys` distinct from each other and from `used_keys`. `given_keys` take precedence."""
    counters: dict[int, Iterator[int]] = {}
    for card_id in sorted(keys, key=lambda card_id: card_id not in given_keys):
        text_key = keys[card_id]
        while keys[card_id] in used_keys:
            keys[card_id] = hash_to_key(text_key, next(counters.setdefault(text_key, count(1))))
        used_keys.add(keys[card_id])
