"""The sync channel of the records.

The local files and values always agree with the stored records, apart from local changes. So received records are
merged and applied in one transaction, directly after the local changes are recorded.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction
from quizapp.collection.indexing.indexer import is_index_up_to_date, scan_sources
from quizapp.collection.sync.channel import SyncReport
from quizapp.collection.sync.replica.archived_cards import capture_archived_cards, store_missing_archived_cards
from quizapp.collection.sync.replica.conflicts import describe_conflicts
from quizapp.collection.sync.replica.deck_capture import DeckCapture, capture_deck_files
from quizapp.collection.sync.replica.deck_renames import NameParts, find_deck_renames
from quizapp.collection.sync.replica.deck_update import DeckUpdate, IndexedRoots
from quizapp.collection.sync.replica.files import (
    FileChangedError,
    FileScan,
    FileWriter,
    compute_digest,
    is_deck_path,
    read_changed_files,
)
from quizapp.collection.sync.replica.payloads import Payload, decode_payload, encode_payload, is_whole_file_path
from quizapp.collection.sync.replica.records import (
    Record,
    RecordChange,
    deserialize_records,
    merge_received_records,
    save_records,
)
from quizapp.collection.sync.replica.source_values import RemovedDeckValues, SourceValues
from quizapp.collection.sync.replica.study_values import (
    AliasValues,
    ExamValues,
    FitValues,
    LessonValues,
    PlanValues,
    SettingValues,
)
from quizapp.collection.sync.replica.values import (
    VALUE_PATH_PREFIX,
    ValueKind,
    ValueName,
    ValueReplica,
    parse_value_path,
)
from quizapp.collection.sync.replica.whole_files import capture_whole_files, relink_displaced_media, stage_whole_files
from quizapp.config import DECK_NAME_SEPARATOR, read_settings
from quizapp.errors import QuizappError
from quizapp.files import decode_text
from quizapp.garbage_collection import pause_garbage_collection
from quizapp.storage.card_keys import add_aliases, assign_missing_keys
from quizapp.storage.decks import SourceKind, list_deck_files
from quizapp.storage.sync_records import has_records, list_record_paths, list_states, mark_records_sent
from quizapp.storage.sync_values import ARCHIVED_CARD_PATH
lazy from quizapp.collection.sources.clones import add_git_source
lazy from quizapp.collection.sources.git import parse_repository_url

_PAYLOAD_BYTES = 16 * 2**20  # a payload ends with the record that exceeds this size


@dataclass(frozen=True)
class _FileChanges:
    scan: FileScan
    digests_by_path: dict[str, str | None]
    decks: DeckCapture
    whole_file_records: list[Record]


class ReplicaChannel:
    """Implements `Channel` for everything except the review log."""

    name = "replica"

    def __init__(self, collection: Collection) -> None:
        self._collection, self._db = collection, collection.db
        self._settings, self._sources = SettingValues(collection), SourceValues(collection)
        self._removed_decks, self._aliases = RemovedDeckValues(collection), AliasValues(collection)
        self._study_kinds = [kind(collection) for kind in (FitValues, LessonValues, PlanValues, ExamValues)]
        self._kinds = [self._settings, self._sources, self._removed_decks, self._aliases, *self._study_kinds]
        self._is_first_sync = not has_records(self._db)
        self._warnings: list[str] = []
        self._collected_ids: list[int] = []

    @pause_garbage_collection()
    def record_local_changes(self) -> None:
        assign_missing_keys(self._db)
        with self._db.begin_read_transaction():  # comparing a large deck must not delay an answer
            changes = self._find_file_changes()
        if changes and changes.digests_by_path:
            with self._db.begin_transaction():
                self._save_file_changes(changes)
        if archived_records := capture_archived_cards(self._db):
            with self._db.begin_transaction():
                save_records(self._db, archived_records)

    @pause_garbage_collection()
    def decode_payload(self, payload: bytes) -> Payload:
        return decode_payload(payload, {kind.name: kind for kind in self._kinds})

    @pause_garbage_collection()
    def apply_payloads(self, payloads: Sequence[Payload], report: SyncReport) -> None:
        if payloads:
            self._record_file_changes_under_lock()
        replicas = self._load_value_replicas()
        for replica in replicas.values():
            replica.record_changes(replica.find_local_changes(), is_first_sync=self._is_first_sync)
        received_records = [record for payload in payloads for record in payload.records]
        changes = relink_displaced_media(self._db, received_records)
        changes += merge_received_records(self._db, received_records)
        report.received_counts += _count_records(new.path for _, new in changes)
        if payloads:
            contents = {digest: data for payload in payloads for digest, data in payload.contents_by_digest.items()}
            self._apply_to_files(changes, contents, report)
            replicas = self._load_value_replicas()
        self._apply_waiting_values(replicas, report)
        report.warning_messages += dict.fromkeys(self._warnings)
        self._warnings.clear()

    def collect_payloads(self, report: SyncReport, *, is_full: bool) -> Iterator[bytes]:
        states: list[str] = []
        contents: list[bytes] = []
        size, paths, self._collected_ids = 0, [], []
        for record_id, path, state in list_states(self._db, only_unsent=not is_full):
            if is_whole_file_path(path):
                if (file_contents := self._read_recorded_contents(deserialize_records([state])[record_id])) is None:
                    continue  # it has changed again, so the next sync records and sends it
                contents += file_contents
                size += sum(map(len, file_contents))
            states.append(state)
            paths.append(path)
            self._collected_ids.append(record_id)
            if (size := size + len(state)) > _PAYLOAD_BYTES:
                yield encode_payload(states, contents)
                states, contents, size = [], [], 0
        if states:
            yield encode_payload(states, contents)
        report.sent_counts += _count_records(paths)

    def mark_collected_as_sent(self) -> None:
        mark_records_sent(self._db, self._collected_ids)

    def _load_value_replicas(self) -> dict[ValueKind, ValueReplica]:
        return {kind: ValueReplica(kind) for kind in self._kinds}

    def _find_file_changes(self) -> _FileChanges | None:
        """Return None if a deck file has changed since it was indexed, because its cards are then unknown."""
        scan = FileScan(self._collection)
        digests: dict[str, str | None] = {}
        texts: dict[str, str | None] = {}
        for path, content in read_changed_files(scan, scan.list_changed_paths(), self._warnings):
            digests[path] = None if content is None else compute_digest(content)
            if is_deck_path(path):
                texts[path] = None if content is None else decode_text(content)
        if texts and not is_index_up_to_date(scan_sources(self._db, self._collection.paths), list_deck_files(self._db)):
            return None
        decks = capture_deck_files(self._db, texts, scan.deck_files_by_path) if texts else DeckCapture([], {})
        other_digests = {path: digest for path, digest in digests.items() if path not in texts}
        return _FileChanges(scan, digests, decks, capture_whole_files(self._db, other_digests))

    def _save_file_changes(self, changes: _FileChanges) -> None:
        save_records(self._db, [*changes.decks.records, *changes.whole_file_records])
        add_aliases(self._db, changes.decks.card_ids_by_alias)
        changes.scan.save_baselines(changes.digests_by_path)
        # Writing the source of an edited deck again makes the edit win over a concurrent removal of that source.
        roots, directory = IndexedRoots(self._collection), changes.scan.directory
        edited_paths = {record.path for record in changes.decks.records if record.versions}
        locations = {root.relative_to(directory).as_posix() for root in map(roots.find_root, edited_paths) if root}
        sources = {(SourceKind.MANAGED.value, location): location for location in locations}
        ValueReplica(self._sources).record_changes(sources, is_first_sync=False, is_forced=True)

    def _record_file_changes_under_lock(self) -> None:
        self._collection.refresh()
        assign_missing_keys(self._db)
        if not (changes := self._find_file_changes()):
            raise FileChangedError(self._collection.paths.decks_directory)
        if changes.digests_by_path:
            self._save_file_changes(changes)

    def _apply_to_files(
        self, changes: list[RecordChange], contents_by_digest: dict[str, bytes], report: SyncReport
    ) -> None:
        """Apply the records that decide the content of files, or which of them are indexed."""
        if not (changes or ValueReplica(self._sources).list_pending_values()):
            return
        old_roots = IndexedRoots(self._collection)
        replicas = [ValueReplica(kind) for kind in (self._sources, self._removed_decks, self._aliases)]
        for replica in replicas:
            replica.write_pending_values()
        deck_paths = set(filter(is_deck_path, {record.path for pair in changes for record in pair if record}))
        if any(replica.has_written_values for replica in replicas):
            new_roots, all_paths = IndexedRoots(self._collection), filter(is_deck_path, list_record_paths(self._db))
            deck_paths.update(
                path for path in all_paths if new_roots.find_root(path) not in (None, old_roots.find_root(path))
            )

        transaction = FileTransaction(self._db, self._collection.paths)
        writer = FileWriter(self._collection, transaction)
        file_records = [new for _, new in changes if is_whole_file_path(new.path)]
        report.conflict_messages += stage_whole_files(self._db, writer, file_records, contents_by_digest)
        update = DeckUpdate(self._collection, writer, deck_paths)
        update.stage_files()
        report.one_time_warning_messages += update.stage_removed_texts(changes)
        self._rename_deck_values(find_deck_renames(self._collection, deck_paths))
        replicas.append(settings_replica := ValueReplica(self._settings))
        settings_replica.write_pending_values()
        self._settings.stage_file(transaction)
        transaction.install_staged_files()
        update.index_files()
        store_missing_archived_cards(self._db)
        update.update_unindexed_cards()
        writer.save_baselines()
        for replica in replicas:
            replica.save_baselines()
        self._collection.settings = read_settings(self._collection.paths.config_path)
        report.conflict_messages += describe_conflicts([*changes, *update.resolutions])

    def _rename_deck_values(self, renames: Mapping[NameParts, NameParts]) -> None:
        """Move the options and plans of each old deck name in `renames` to the new one."""
        if renames:
            full_names = {DECK_NAME_SEPARATOR.join(old): DECK_NAME_SEPARATOR.join(new) for old, new in renames.items()}
            ValueReplica(self._settings).rename_values(lambda name: (full_names.get(name[0], name[0]), name[1]))
            ValueReplica(PlanValues(self._collection)).rename_values(lambda name: renames.get(name, name))

    def _apply_waiting_values(self, replicas: Mapping[ValueKind, ValueReplica], report: SyncReport) -> None:
        """Apply the values that depend on a deck or a card, which any refresh can have added."""
        assign_missing_keys(self._db)
        for kind in (self._removed_decks, self._aliases, *self._study_kinds):
            replica = replicas[kind]
            waiting_count = replica.write_pending_values()
            replica.save_baselines()
            if kind is self._removed_decks and replica.has_written_values:
                self._collection.refresh()
            elif kind is self._aliases:  # an alias can make a key known, so that no archived card is needed
                store_missing_archived_cards(self._db)
            elif waiting_count:
                report.waiting_counts[kind.name] += waiting_count

    def _read_recorded_contents(self, record: Record) -> list[bytes] | None:
        """Return the content of the whole file `record`, [] if it is deleted, or None if the file differs from it."""
        if not record.versions:
            return []
        with suppress(OSError):
            content = (self._collection.paths.decks_directory / record.path).read_bytes()
            if {compute_digest(content)} == {version.text for version in record.versions}:
                return [content]
        return None


def estimate_reindexed_bytes(collection: Collection, payloads: Iterable[Payload]) -> int:
    """Return the size of the local deck files that `payloads` add to or edit. Each is reindexed as a whole."""
    deck_paths = filter(is_deck_path, {record.path for payload in payloads for record in payload.records})
    full_paths = (collection.paths.decks_directory / path for path in deck_paths)
    return sum(path.stat().st_size for path in full_paths if path.is_file())


def fetch_missing_clones(collection: Collection, report: SyncReport) -> bool:
    """Add the git sources that other devices have, and return whether any was added.

    Call this outside any transaction, since it uses the network.
    """
    sources = SourceValues(collection)
    local_values = sources.read_values()
    for name, url in ValueReplica(sources).list_pending_values().items():
        if name[0] == SourceKind.GIT and url and name not in local_values:
            try:
                if parse_repository_url(url) != url:
                    raise QuizappError(f"{url!r} is not the URL of a repository.")
                add_git_source(collection, url)
            except QuizappError as error:
                report.waiting_counts[sources.name] += 1
                report.warning_messages.append(f"Another device has a git source that was not added here. {error}")
    return sources.read_values() != local_values


def _count_records(paths: Iterable[str]) -> Counter[str]:
    """Return the number of changed decks, other files and values of each kind, given the path of each record."""
    items: set[tuple[str, ValueName]] = set()
    for path in set(paths) - {ARCHIVED_CARD_PATH}:
        if not path.startswith(VALUE_PATH_PREFIX):
            items.add(("decks" if is_deck_path(path) else "files", (path,)))
            continue
        kind_name, name = parse_value_path(path)
        # Each edit of a deck also writes its source, which the user does not see as a second change.
        is_managed_source = kind_name == SourceValues.name and name[0] == SourceKind.MANAGED
        items.add(("decks", name[1:]) if is_managed_source else (kind_name, name))
    return Counter(kind_name for kind_name, _ in items)
