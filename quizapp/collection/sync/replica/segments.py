"""Convert between the text of a deck file and its segments: the front matter, each card block, and the text between.

Each segment names the one before it. Concurrent edits make that list a tree, which `render_segments` flattens.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from quizapp.cards.editing import list_block_tags, remove_block_tags
from quizapp.cards.parsing.splitter import CardBlock, normalize_deck_text, split_deck
from quizapp.collection.sync.replica.records import KeysBySibling, Record, Version
from quizapp.storage.card_keys import hash_to_key

_LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BLANK_LINES_PATTERN = re.compile(r"\s*[\r\n]|")
_BOUNDARY_PATTERN = re.compile(r"#{1,6} |---|[QCT]:")  # text that ends the card above it
_HEADING_PATTERN = re.compile(r"^#{1,6} ", re.MULTILINE)


class Segment(NamedTuple):
    gap: str  # as in `Placement`
    text: str
    block: CardBlock | None  # None for front matter and notes


class RenderedDeck(NamedTuple):
    text: str
    records_by_line_number: dict[int, Record]  # by the line on which each starts


def get_header_id(path: str) -> int:
    """Return the id of the first segment of `path`, which holds its front matter or is empty."""
    return hash_to_key("header", path)


def get_current_version(record: Record) -> Version:
    """Return the version of the segment `record` that stays in place if there are several.

    The longest is preferred, since it is the likeliest to include the others.
    """
    if len(record.versions) == 1:
        return record.versions[0]
    return min(record.versions, key=lambda version: (not version.card_keys, -len(version.text), version.id))


def extract_body(text: str) -> str:
    """Return the segment `text` without the parts that never conflict: its tags, and whitespace that editors change."""
    text = normalize_deck_text(text)
    return remove_block_tags(text, {tag.casefold() for tag in list_block_tags(text)})


def list_body_hashes(version: Version) -> list[int]:
    """Return the hash of each body that led to `version`, ending with its own."""
    return [*version.earlier_hashes, hash_to_key(extract_body(version.text))]


def list_tags(text: str) -> dict[str, str]:
    """Return the tags of the segment `text`, by their case-folded form."""
    return {tag.casefold(): tag for tag in list_block_tags(normalize_deck_text(text))}


def merge_tag_change_counts(versions: Iterable[Version]) -> Counter[str]:
    """Return the highest change count of each case-folded tag in `versions`. A tag is present if its count is odd.

    This is a causal-length set: a removal outranks the addition before it, and a later addition outranks the removal.
    """
    counts: Counter[str] = Counter()
    for version in versions:
        counts |= Counter(dict.fromkeys(list_tags(version.text), 1) | dict(version.tag_change_counts))
    return counts


def compute_tag_change_counts(base_versions: Iterable[Version], text: str) -> dict[str, int]:
    """Return the `tag_change_counts` of a version that replaces `base_versions` with `text`."""
    if not (old_counts := merge_tag_change_counts(base_versions)):
        return {}
    tags = list_tags(text)
    counts = {tag: count + (count % 2 != (tag in tags)) for tag, count in old_counts.items()}
    return {tag: count for tag, count in counts.items() if count > 1}


def write_segment(record: Record, text: str, card_keys: KeysBySibling) -> Record:
    """Return `record` with one new version, which continues the body hashes and the tag change counts."""
    hashes = list_body_hashes(get_current_version(record)) if record.versions else []
    if hashes and hashes[-1] == hash_to_key(extract_body(text)):
        hashes.pop()
    return record.write(text, card_keys, hashes, compute_tag_change_counts(record.versions, text))


def split_segments(text: str) -> list[Segment]:
    """Return the segments of the deck `text`, which together contain every character of it."""
    outline = split_deck(text, "")
    offsets = [0, *accumulate(map(len, _LINE_PATTERN.findall(text)))]
    header = text[: offsets[outline.front_matter_line_count]].rstrip()
    segments, end = [], len(header)

    def append_notes(stop: int) -> int:
        """Append the notes between `end` and `stop`, if there are any, and return the offset after them."""
        if notes := text[end:stop].rstrip():
            gap = notes[: match.end()] if (match := _BLANK_LINES_PATTERN.match(notes)) else ""
            segments.append(Segment(gap, notes[len(gap) :], None))
        return end + len(notes)

    for block in outline.blocks:
        start = offsets[block.line_number - 1]
        end = append_notes(start)
        block_text = text[start : offsets[block.line_number + block.text.count("\n")]].rstrip()
        segments.append(Segment(text[end:start], block_text, block))
        end = start + len(block_text)
    end = append_notes(len(text))
    return [Segment(text[end:], header, None), *segments]


def render_segments(path: str, records: Iterable[Record]) -> RenderedDeck | None:
    """Return the text of `path` from all its `records`, deleted ones included, or None if the file is deleted."""
    header_id = get_header_id(path)
    live_records = [record for record in _sort_segments(list(records), header_id) if record.versions]
    if not live_records:
        return None
    parts: list[str] = []
    records_by_line_number = {}
    line_number, previous_id, final_gap, is_at_start, follows_card = 1, header_id, "\n", True, False
    for record in live_records:
        (_, text, card_keys, *_), gap = get_current_version(record), record.placement.gap
        if record.id == header_id:
            gap, final_gap = "", gap
        elif not is_at_start and (record.placement.previous_id != previous_id or not _count_line_breaks(gap)):
            # Only a merge makes these two segments adjacent. Notes must not become part of the answer above.
            gap = "\n\n---\n\n" if follows_card and not _BOUNDARY_PATTERN.match(text) else "\n\n"
        line_number += _count_line_breaks(gap)
        records_by_line_number[line_number] = record
        line_number += _count_line_breaks(text)
        parts += gap, text
        previous_id, is_at_start = record.id, is_at_start and not text
        follows_card = bool(card_keys) or text.startswith(("Q:", "C:", "T:"))
    return RenderedDeck("".join(parts) + final_gap, records_by_line_number)


def _count_line_breaks(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _sort_segments(records: Sequence[Record], header_id: int) -> list[Record]:
    """Return `records` in file order: each after its predecessor, and those that have none here at the end.

    Among successors of one segment, an insertion precedes the rest of the file, and cards precede a new heading.
    """
    records_by_id = {record.id: record for record in records}
    successors: dict[int, list[int]] = defaultdict(list)
    root_ids = []
    for record in records:
        if record.placement.previous_id in records_by_id and record.id != header_id:
            successors[record.placement.previous_id].append(record.id)
        else:
            root_ids.append(record.id)
    # Concurrent reorderings can form a cycle, which no root reaches.
    start_ids = [*sorted(root_ids, key=lambda record_id: (record_id != header_id, record_id)), *sorted(records_by_id)]
    ordered_ids = _list_depth_first(start_ids, successors)
    if any(len(ids) > 1 for ids in successors.values()):
        weights: dict[int, tuple[bool, int]] = {}  # whether a subtree has a heading, and its size
        for record_id in reversed(ordered_ids):
            versions = records_by_id[record_id].versions
            child_weights = [weights[child_id] for child_id in successors[record_id] if child_id in weights]
            has_heading = any(not version.card_keys and _HEADING_PATTERN.search(version.text) for version in versions)
            size = bool(versions) + sum(child_size for _, child_size in child_weights)
            weights[record_id] = has_heading or any(flag for flag, _ in child_weights), size
        for ids in successors.values():
            ids.sort(key=lambda record_id: (weights[record_id], record_id))
        ordered_ids = _list_depth_first(start_ids, successors)
    return [records_by_id[record_id] for record_id in ordered_ids]


def _list_depth_first(start_ids: Sequence[int], successors: dict[int, list[int]]) -> list[int]:
    visited_ids: dict[int, None] = {}
    stack = list(reversed(start_ids))
    while stack:
        if (record_id := stack.pop()) not in visited_ids:
            visited_ids[record_id] = None
            stack += reversed(successors.get(record_id, ()))
    return list(visited_ids)
