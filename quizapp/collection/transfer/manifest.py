"""Import manifests, which record each card as it was last imported.

A manifest is the base of a three-way merge: it distinguishes the user's edits from changes in the imported file.
On disk it is a JSON header followed by the card blocks, all separated by NUL, which no deck can contain.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from quizapp.cards.card import find_declared_id
from quizapp.cards.diagnostics import DeckError
from quizapp.cards.parsing.fields import parse_card_fields
from quizapp.cards.parsing.splitter import CardBlock
from quizapp.collection.file_transaction import FileTransaction
from quizapp.collection.transfer.entries import EquivalentBlocks, ImportEntry
from quizapp.config import DataPaths
from quizapp.errors import QuizappError
lazy from quizapp.collection.indexing.fuzzy_matching import find_fuzzy_matches
lazy from quizapp.collection.indexing.typos import is_typo_edit

MANIFEST_DIRECTORY_NAME = ".imports"

_GLOBAL_MANIFEST_ID = "global"
GLOBAL_MANIFEST_PATH = f"{MANIFEST_DIRECTORY_NAME}/{_GLOBAL_MANIFEST_ID}.txt"  # relative to the decks directory
_RECORD_SEPARATOR = "\0"
# The fraction of blocks that a file must share with an earlier import to count as a new version of it.
_MIN_OVERLAP_WITH_SAME_NAME, _MIN_OVERLAP_WITH_OTHER_NAME = 0.5, 0.8
_MIN_AGREEING_PER_CONFLICTING_CARD = 2
# What a card can lose or gain and still teach the same: its metadata, and the punctuation that ends a line.
_INCIDENTAL_TEXT_PATTERN = re.compile(r"\n@(?:id|tags|hint) .*|[.?!:]$", re.MULTILINE)
_CONTENT_TOKEN_PATTERN = re.compile(r"(?<![\w@&])-?\w+(?:\.\d+)?")  # a word or number, but no keyword or entity
_KEY_LINE_PATTERN = re.compile(r"\n(?:- \[x\]|@(?:text|wildcard|number)) (.*)")

type _IndexPairs = list[tuple[int, int]]  # (new index, old index)


@dataclass
class ImportManifest:
    """The blocks imported from all versions of one file, or from all files whose cards have global ids."""

    manifest_id: str
    deck_name: str = ""  # the name under which the file was imported
    input_path: str = ""
    file_names_by_deck_name: dict[str, str] = field(default_factory=dict)
    blocks_by_file_name: dict[str, list[str]] = field(default_factory=dict)
    has_other_scope: bool = False  # it records a whole vault and the import is one note, or the reverse; not saved

    def save(self, transaction: FileTransaction) -> None:
        transaction.stage_file(f"{MANIFEST_DIRECTORY_NAME}/{self.manifest_id}.txt", self.serialize())

    def serialize(self) -> Iterator[bytes]:
        block_counts = {file_name: len(blocks) for file_name, blocks in self.blocks_by_file_name.items()}
        header = json.dumps([self.deck_name, self.input_path, self.file_names_by_deck_name, block_counts])
        chunks = chain([header], (_RECORD_SEPARATOR.join(["", *texts]) for texts in self.blocks_by_file_name.values()))
        return map(str.encode, chunks)


class ManifestBlock(NamedTuple):
    file_name: str
    block_index: int  # in `ImportManifest.blocks_by_file_name[file_name]`
    block_text: str


@dataclass(frozen=True, kw_only=True)
class ManifestDiff:
    """The entries of an import, each paired with its previously imported version if it has one."""

    unchanged_pairs: list[tuple[ImportEntry, ManifestBlock]]
    changed_pairs: list[tuple[ImportEntry, ManifestBlock]]
    new_entries: list[ImportEntry]


class _ParsedBlock(NamedTuple):
    id: str | None
    question: str
    answer: str


def load_global_manifest(paths: DataPaths) -> ImportManifest:
    """Return the manifest that all imports with global card ids share."""
    path = paths.decks_directory / GLOBAL_MANIFEST_PATH
    return _read_manifest(path) if path.is_file() else ImportManifest(_GLOBAL_MANIFEST_ID)


def list_manifest_blocks(content: bytes) -> set[str]:
    """Return the blocks of the global manifest `content`."""
    return set(chain.from_iterable(_parse_manifest(content, Path(GLOBAL_MANIFEST_PATH)).blocks_by_file_name.values()))


def merge_manifest_files(contents: Iterable[bytes]) -> bytes:
    """Return a global manifest with the blocks of all `contents`. Of blocks with the same @id, the first is kept."""
    merged, seen_ids = ImportManifest(_GLOBAL_MANIFEST_ID), set[str]()
    for content in contents:
        manifest = _parse_manifest(content, Path(GLOBAL_MANIFEST_PATH))
        merged.file_names_by_deck_name = manifest.file_names_by_deck_name | merged.file_names_by_deck_name
        for file_name, block_texts in manifest.blocks_by_file_name.items():
            texts_by_id = {parse_declared_id(text) or text: text for text in block_texts}
            new_texts = [text for declared_id, text in texts_by_id.items() if declared_id not in seen_ids]
            merged.blocks_by_file_name.setdefault(file_name, []).extend(new_texts)
            seen_ids.update(texts_by_id)
    return b"".join(merged.serialize())


def find_or_create_manifest(
    paths: DataPaths,
    path: Path,
    deck_name: str,
    entries: list[ImportEntry],
    equivalent_blocks: EquivalentBlocks,
    *,
    is_name_explicit: bool,
    is_update: bool,
    is_edited_in_place: bool,
) -> ImportManifest:
    """Return the manifest of the earlier import of which the file `path` is a version, or else a new manifest.

    If `is_update`, the user asserts that it is a version of an import with the same path or `deck_name`. Raise
    QuizappError if that identifies no single import. If `is_edited_in_place`, the path alone identifies one.
    """
    manifest_paths = (paths.decks_directory / MANIFEST_DIRECTORY_NAME).glob("[0-9]*.txt")
    manifests = list(map(_read_manifest, sorted(filter(Path.is_file, manifest_paths))))
    new_blocks = {entry.block_text for entry in entries} if manifests else set()
    input_path = str(path.resolve())
    if is_edited_in_place and (manifest := _find_overlapping_manifest(manifests, Path(input_path))):
        return manifest
    next_id = 1 + max((int(manifest.manifest_id) for manifest in manifests), default=0)
    best_manifest, best_shared_count, namesakes = ImportManifest(str(next_id)), -1, []
    for manifest in manifests:
        old_texts = chain(*manifest.blocks_by_file_name.values())
        old_blocks = {text if text in new_blocks else equivalent_blocks.get_current_text(text) for text in old_texts}
        shared_count = len(old_blocks & new_blocks)
        if manifest.input_path == input_path or manifest.deck_name == deck_name:
            namesakes.append(manifest)
            is_version = _is_new_version(new_blocks, old_blocks)
        else:
            is_version = (
                not is_name_explicit
                and shared_count >= _MIN_OVERLAP_WITH_OTHER_NAME * len(old_blocks) > 0
                # Word lists of related languages share most cards, so under another name nothing may conflict.
                and not _match_by_question(list(new_blocks - old_blocks), list(old_blocks - new_blocks))
            )
        if is_version and shared_count > best_shared_count:
            best_manifest, best_shared_count = manifest, shared_count
    if is_update and best_shared_count < 0:
        if len(namesakes) != 1:
            raise QuizappError(
                f"--update needs exactly one earlier import from {path} or named {deck_name!r}, "
                f"but there are {len(namesakes)}. Nothing was imported."
            )
        [best_manifest] = namesakes
    best_manifest.deck_name, best_manifest.input_path = deck_name, input_path
    return best_manifest


def diff_against_manifest(
    entries: list[ImportEntry], manifest: ImportManifest, equivalent_blocks: EquivalentBlocks, *, has_global_ids: bool
) -> ManifestDiff:
    """Pair `entries` with the blocks of `manifest`: by text and by @id.

    Without `has_global_ids`, also pair them by `equivalent_blocks` and by question.
    """
    if not manifest.blocks_by_file_name:
        return ManifestDiff(unchanged_pairs=[], changed_pairs=[], new_entries=entries)
    old_blocks_by_text: dict[str, list[ManifestBlock]] = defaultdict(list)
    for file_name, block_texts in reversed(manifest.blocks_by_file_name.items()):
        for index, block_text in enumerate(block_texts):
            old_blocks_by_text[block_text].append(ManifestBlock(file_name, index, block_text))
    unchanged_pairs, changed_pairs, new_entries = [], [], []
    for entry in entries:
        if identical_blocks := old_blocks_by_text.get(entry.block_text):
            unchanged_pairs.append((entry, identical_blocks.pop()))
        else:
            new_entries.append(entry)
    old_blocks = list(chain.from_iterable(old_blocks_by_text.values()))

    def match_by_equivalence(new_texts: list[str], old_texts: list[str]) -> _IndexPairs:
        return _match_by_key(str, new_texts, list(map(equivalent_blocks.get_current_text, old_texts)))

    local_matchers = () if has_global_ids else (match_by_equivalence, _match_by_question, _match_by_similarity)
    for match_blocks in (_match_by_id, *local_matchers):
        if not (new_entries and old_blocks):
            break
        matches = dict(match_blocks([new.block_text for new in new_entries], [old.block_text for old in old_blocks]))
        changed_pairs += [(new_entries[new_index], old_blocks[old_index]) for new_index, old_index in matches.items()]
        matched_old_indices = set(matches.values())
        new_entries = [entry for index, entry in enumerate(new_entries) if index not in matches]
        old_blocks = [block for index, block in enumerate(old_blocks) if index not in matched_old_indices]
    return ManifestDiff(unchanged_pairs=unchanged_pairs, changed_pairs=changed_pairs, new_entries=new_entries)


def parse_declared_id(block_text: str) -> str | None:
    return find_declared_id(CardBlock(block_text, "", 1))


def _find_overlapping_manifest(manifests: list[ImportManifest], path: Path) -> ImportManifest | None:
    """Return the manifest of the note or directory `path`, or else of a directory above it or of notes inside it."""
    by_path = {Path(manifest.input_path): manifest for manifest in manifests}
    inner_paths = (inner for inner in by_path if path in inner.parents and (inner.suffix == ".md" or inner.is_dir()))
    if not (old_path := next(filter(by_path.__contains__, chain([path], path.parents, inner_paths)), None)):
        return None
    manifest = by_path[old_path]
    manifest.input_path, manifest.has_other_scope = min(str(path), str(old_path), key=len), old_path != path
    return manifest


def _read_manifest(path: Path) -> ImportManifest:
    return _parse_manifest(path.read_bytes(), path)


def _parse_manifest(content: bytes, path: Path) -> ImportManifest:
    try:
        header, *block_texts = content.decode().split(_RECORD_SEPARATOR)
        deck_name, input_path, file_names_by_deck_name, block_counts = json.loads(header)
        remaining_texts = iter(block_texts)
        blocks_by_file_name = {name: list(islice(remaining_texts, count)) for name, count in block_counts.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise QuizappError(
            f"{path}, the record of an earlier import, is damaged. Restore a backup, or delete the file; "
            "the next import may then re-add cards that you deleted."
        ) from error
    return ImportManifest(path.stem, deck_name, input_path, file_names_by_deck_name, blocks_by_file_name)


def _is_new_version(new_blocks: set[str], old_blocks: set[str]) -> bool:
    """Return whether enough cards agree, and few enough conflict, for `new_blocks` to replace `old_blocks`.

    A shared question with a different answer is evidence against: word lists of two languages share all questions.
    """
    added_cards, removed_cards = (
        Counter(_INCIDENTAL_TEXT_PATTERN.sub("", text) for text in texts)
        for texts in (new_blocks - old_blocks, old_blocks - new_blocks)
    )
    agreeing_count = len(new_blocks & old_blocks) + (added_cards & removed_cards).total()
    new_texts, old_texts = list(added_cards - removed_cards), list(removed_cards - added_cards)
    pairs = _match_by_question(new_texts, old_texts)
    conflicts = [(new, old) for new, old in pairs if not _extends_graded_card(new_texts[new], old_texts[old])]
    agreeing_count += len(pairs) - len(conflicts)
    if not agreeing_count >= _MIN_OVERLAP_WITH_SAME_NAME * min(len(new_blocks), len(old_blocks)) > 0:
        return False
    if conflicts and agreeing_count < _MIN_OVERLAP_WITH_SAME_NAME * len(old_blocks):
        return False  # a short file is too little evidence to overwrite an answer
    return agreeing_count >= _MIN_AGREEING_PER_CONFLICTING_CARD * len(conflicts)


def _extends_graded_card(new_text: str, old_text: str) -> bool:
    """Return whether `old_text` is graded automatically, and `new_text` only adds to its words and its key."""
    old_words, new_words = (Counter(_CONTENT_TOKEN_PATTERN.findall(text)) for text in (old_text, new_text))
    old_keys, new_keys = (
        set(_CONTENT_TOKEN_PATTERN.findall(" ".join(_KEY_LINE_PATTERN.findall(text)))) for text in (old_text, new_text)
    )
    return bool(old_keys) and old_words <= new_words and old_keys <= new_keys


def _parse_sides(block_text: str) -> tuple[str, str]:
    """Return the question and answer of `block_text`. The question of an invalid block is its whole text."""
    try:
        fields = parse_card_fields(block_text, 1)
    except DeckError:
        return block_text, ""
    return fields.question, fields.answer or ""


def _match_by_id(new_texts: list[str], old_texts: list[str]) -> _IndexPairs:
    return _match_by_key(parse_declared_id, new_texts, old_texts)


def _match_by_question(new_texts: list[str], old_texts: list[str]) -> _IndexPairs:
    return _match_by_key(lambda text: _parse_sides(text)[0], new_texts, old_texts)


def _match_by_key(get_key: Callable[[str], str | None], new_texts: list[str], old_texts: list[str]) -> _IndexPairs:
    """Pair blocks with equal keys in order. A key of None matches nothing."""
    old_indices = defaultdict(list)
    for index in reversed(range(len(old_texts))):
        old_indices[get_key(old_texts[index])].append(index)
    old_indices.pop(None, None)
    return [(index, group.pop()) for index, text in enumerate(new_texts) if (group := old_indices.get(get_key(text)))]


def _match_by_similarity(new_texts: list[str], old_texts: list[str]) -> _IndexPairs:
    """Pair blocks with the same answer whose questions differ by a typo. A mere look-alike must not replace a card."""
    new_blocks = [_ParsedBlock(parse_declared_id(text), *_parse_sides(text)) for text in new_texts]
    old_blocks = [_ParsedBlock(parse_declared_id(text), *_parse_sides(text)) for text in old_texts]
    index_pairs = find_fuzzy_matches(new_blocks, old_blocks)
    return [
        (new, old)
        for new, old in index_pairs
        if new_blocks[new].answer == old_blocks[old].answer
        and is_typo_edit(old_blocks[old].question, new_blocks[new].question)
    ]
