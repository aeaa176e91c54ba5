"""Resolve conflicts between segments without losing text.

Each resolution is a pure function of the records, so devices that resolve the same conflict write the same states.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from quizapp.cards.card import build_cards
from quizapp.cards.editing import add_block_tags, remove_block_tags
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings, normalize_deck_text
from quizapp.collection.sync.replica.files import is_deck_path
from quizapp.collection.sync.replica.records import KeysBySibling, Record, RecordChange, Version, create_record
from quizapp.collection.sync.replica.segments import (
    compute_tag_change_counts,
    extract_body,
    get_current_version,
    get_header_id,
    list_body_hashes,
    list_tags,
    merge_tag_change_counts,
    write_segment,
)
from quizapp.collection.transfer.export_metadata import EXPORTED_KEY_PREFIX
from quizapp.errors import QuizappError
from quizapp.storage.card_keys import compute_text_key, hash_to_key, is_global_id

CONFLICT_TAG = "sync-conflict"

_FRONT_MATTER_COMMENT = f"<!-- {CONFLICT_TAG}: another device had this front matter"
_MAX_EXCERPT_LENGTH = 60
_DECLARED_ID_PATTERN = re.compile(r"\n@id:?[ \t]+(\S+)")
_TOKEN_PATTERN = re.compile(r"\w+|\S")


def split_conflicting_versions(record: Record, is_as_imported: Callable[[str], bool]) -> list[Record]:
    """Return `record` with one text, and a new segment after it for each conflicting one, or [] if it has one text.

    Versions do not conflict if they have the same body, or if one has edited the body of the other. Their tags merge.
    A first version whose text `is_as_imported` is the base of an edit that was made before the first sync, and yields.
    """
    if len(record.versions) < 2 or len({version.text for version in record.versions}) < 2:
        return []
    edits = [version for version in record.versions if not (_is_first(version) and is_as_imported(version.text))]
    edits = edits or list(record.versions)
    latest_versions = [old for old in edits if not any(_precedes(old, new, record.path) for new in edits)] or edits
    current = get_current_version(record._replace(versions=latest_versions))
    conflicting_versions = [
        version for version in latest_versions if extract_body(version.text) != extract_body(current.text)
    ]
    # Front matter needs no copy if it has no line of its own.
    kept_lines = set(current.text.splitlines()) if record.id == get_header_id(record.path) else set()
    copies = [
        _copy_version(record, other) for other in conflicting_versions if set(other.text.splitlines()) - kept_lines
    ]
    if len(conflicting_versions) == len(record.versions) - 1:
        return [record.supersede(conflicting_versions), *copies]
    # A new version is needed, because a device that has other versions could supersede `current`.
    merged_versions = [version for version in edits if version not in conflicting_versions]
    text = _merge_tags(current.text, merged_versions)
    tag_change_counts = compute_tag_change_counts(merged_versions, text)
    return [record.write(text, current.card_keys, current.earlier_hashes, tag_change_counts), *copies]


def separate_duplicate_cards(
    records: Iterable[Record], card_ids_by_key: Mapping[int, int], is_as_imported: Callable[[str], bool]
) -> list[Record]:
    """Return a new state for each of `records` that has a card of an earlier one, or its @id in the same file.

    A block that was imported from a quizapp export yields to its original. It is deleted if its text `is_as_imported`.
    """
    claimed_cards: set[tuple[bool, int]] = set()
    claimed_ids: set[tuple[str, str]] = set()
    changed_records = []
    for record in sorted(
        (record for record in records if record.versions), key=lambda record: (_is_exported_copy(record), record.id)
    ):
        _, text, card_keys, *_ = get_current_version(record)
        cards = {(key in card_ids_by_key, card_ids_by_key.get(key, key)) for key in card_keys.values()}
        new_text, new_keys = text, card_keys
        if claimed_cards.isdisjoint(cards):
            claimed_cards |= cards
        elif cards <= claimed_cards and _is_exported_copy(record) and is_as_imported(text):
            changed_records.append(record.delete())
            continue
        else:
            new_keys = _derive_keys(card_keys, record.id)
            new_text = _mark_as_conflict(text, record.id) if _is_exported_copy(record) else text
        if card_keys and (match := _DECLARED_ID_PATTERN.search(text)):
            if (record.path, match[1]) in claimed_ids:
                new_text = _mark_as_conflict(text, record.id)
            claimed_ids.add((record.path, match[1]))
        if (new_text, new_keys) != (text, card_keys):
            changed_records.append(write_segment(record, new_text, new_keys))
    return changed_records


def describe_conflicts(changes: Iterable[RecordChange]) -> list[str]:
    """Return a message for each segment that `changes` mark as a conflict."""
    messages = {}
    for old, new in changes:
        if _has_conflict_tag(new) and not _has_conflict_tag(old) and is_deck_path(new.path):
            line = get_current_version(new).text.partition("\n")[0].rstrip()
            subject = "the front matter" if line == _FRONT_MATTER_COMMENT else f"“{line[:_MAX_EXCERPT_LENGTH]}”"
            messages[new.id] = (
                f"{new.path}: {subject} was edited on two devices. Both texts are kept; one is marked {CONFLICT_TAG}."
            )
    return list(messages.values())


def _has_conflict_tag(record: Record | None) -> bool:
    return record is not None and any(CONFLICT_TAG in version.text for version in record.versions)


def _precedes(old: Version, new: Version, path: str) -> bool:
    """Return whether the body of `new` results from editing that of `old`. Both are versions of a segment of `path`."""
    old_hashes = list_body_hashes(old)
    if list(new.earlier_hashes[: len(old_hashes)]) == old_hashes:
        return True
    return not old.earlier_hashes and extract_body(old.text) != extract_body(new.text) and _is_original(old, new, path)


def _is_original(old: Version, new: Version, path: str) -> bool:
    """Return whether `old` has the text that the keys of `new` were computed from, and nothing else that `new` lacks.

    This detects an edit from before the first sync, which is in no record.
    """
    body = extract_body(old.text)
    try:
        cards = build_cards(CardBlock(body, "", 1), DeckSettings())
    except QuizappError:
        return False
    unhashed_tokens = set(_TOKEN_PATTERN.findall(body))
    for card in cards:
        keys = [compute_text_key(scope, card.id, card.sibling_key, card.question, card.answer) for scope in (path, "")]
        if is_global_id(card.id or "") or new.card_keys.get(card.sibling_key) not in keys:
            return False
        unhashed_tokens -= set(_TOKEN_PATTERN.findall(f"{card.question} {card.answer}"))
    return unhashed_tokens <= set(_TOKEN_PATTERN.findall(new.text))


def _merge_tags(block_text: str, versions: Sequence[Version]) -> str:
    """Return `block_text` with the tags that `versions` added, and without those that they removed."""
    counts, own_tags = merge_tag_change_counts(versions), list_tags(block_text)
    all_tags = {folded: tag for version in versions for folded, tag in list_tags(version.text).items()}
    added_tags = [tag for folded, tag in all_tags.items() if counts[folded] % 2 and folded not in own_tags]
    removed_tags = {folded for folded in own_tags if not counts[folded] % 2}
    if not (added_tags or removed_tags):
        return block_text
    return remove_block_tags(add_block_tags(normalize_deck_text(block_text), added_tags), removed_tags)


def _is_first(version: Version) -> bool:
    return version in create_record(0, "").write(version.text, version.card_keys).versions


def _is_exported_copy(record: Record) -> bool:
    return f"\n@id {EXPORTED_KEY_PREFIX}" in get_current_version(record).text


def _copy_version(record: Record, version: Version) -> Record:
    copy_id = hash_to_key("conflict", record.id, version.text)
    if record.id == get_header_id(record.path):
        settings = version.text.replace("-->", "-- >")
        text = f"{_FRONT_MATTER_COMMENT}\n{settings}\n-->"
    else:
        text = _mark_as_conflict(version.text, copy_id)
    return create_record(copy_id, record.path, record.id, "\n\n").write(text, _derive_keys(version.card_keys, copy_id))


def _mark_as_conflict(block_text: str, record_id: int) -> str:
    """Return `block_text` with the conflict tag, and with a distinct @id if it has one."""
    text = _DECLARED_ID_PATTERN.sub(rf"\g<0>-{record_id % 2**24:06x}", normalize_deck_text(block_text), count=1)
    return add_block_tags(text, [CONFLICT_TAG])


def _derive_keys(card_keys: KeysBySibling, record_id: int) -> KeysBySibling:
    return {sibling: hash_to_key(key, record_id) for sibling, key in card_keys.items()}
