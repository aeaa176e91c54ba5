"""Replicate the files that are not decks, such as media and import manifests. A version's text is a file's digest."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from quizapp.collection.sync.replica.files import FileWriter, compute_digest, is_deck_path
from quizapp.collection.sync.replica.records import (
    Record,
    RecordChange,
    create_record,
    deserialize_records,
    merge_records,
    read_records,
    save_records,
)
from quizapp.collection.sync.replica.segments import get_current_version, write_segment
from quizapp.collection.transfer.manifest import GLOBAL_MANIFEST_PATH, MANIFEST_DIRECTORY_NAME, merge_manifest_files
from quizapp.formats.models import MEDIA_DIRECTORY, format_media_target
from quizapp.storage.card_keys import hash_to_key
from quizapp.storage.database import Database
from quizapp.storage.sync_records import read_states_containing

_MAX_STEM_LENGTH = 50  # so that the name of a copy stays under 255 bytes


def get_file_record_id(path: str) -> int:
    return hash_to_key("file", path)


def capture_whole_files(db: Database, digests_by_path: Mapping[str, str | None]) -> list[Record]:
    """Return the writes that make the records equal to `digests_by_path`, in which None stands for a deleted file."""
    stored_records, changed_records = read_records(db, map(get_file_record_id, digests_by_path)), []
    for path, digest in digests_by_path.items():
        record = stored_records.get(get_file_record_id(path)) or create_record(get_file_record_id(path), path)
        if {version.text for version in record.versions} != ({digest} if digest else set()):
            changed_records.append(record.write(digest) if digest else record.delete())
    return changed_records


def relink_displaced_media(db: Database, received_records: Iterable[Record]) -> list[RecordChange]:
    """Edit the stored segments that link to a media file which loses its name to a different, received one.

    Call this before the merge, while the stored segments are known to mean the local file. Return old and new states.
    """
    media_records = [record for record in received_records if record.path.startswith(f"{MEDIA_DIRECTORY}/")]
    local_records = read_records(db, (record.id for record in media_records))
    merged_records, received_paths = dict(local_records), {record.path for record in media_records if record.versions}
    for record in media_records:
        merged_records[record.id] = merge_records(merged_records.get(record.id, record), record)
    changes: list[RecordChange] = []
    for local in local_records.values():
        digests = {version.text for version in merged_records[local.id].versions}
        for digest in {version.text for version in local.versions} - {min(digests, default=None)}:
            copy_path = _get_copy_path(local.path, digest)
            if digest in digests or copy_path in received_paths:  # or another device has resolved the conflict
                changes += _replace_links(db, *(path.partition("/")[2] for path in (local.path, copy_path)))
    return changes


def _replace_links(db: Database, old_name: str, new_name: str) -> list[RecordChange]:
    old_link, new_link = (f"]({format_media_target(name)})" for name in (old_name, new_name))
    changes: list[RecordChange] = [
        (record, write_segment(record, version.text.replace(old_link, new_link), version.card_keys))
        for record in deserialize_records(read_states_containing(db, old_link)).values()
        if record.versions and is_deck_path(record.path) and old_link in (version := get_current_version(record)).text
    ]
    save_records(db, (new for _, new in changes))
    return changes


def stage_whole_files(
    db: Database, writer: FileWriter, records: list[Record], received_contents: Mapping[str, bytes]
) -> list[str]:
    """Stage the files of the merged `records`, and return a message for each conflict that the user must resolve.

    Each version is either the local file or among `received_contents`, which is keyed by digest.
    """
    messages, copies = [], {}
    for record in records:
        old_content = writer.scan.read_unchanged_file(record.path)
        local_contents = {} if old_content is None else {compute_digest(old_content): old_content}
        digests = sorted({version.text for version in record.versions})
        contents = [
            local_contents[digest] if digest in local_contents else received_contents[digest] for digest in digests
        ]
        new_content = contents[0] if contents else None
        if len(contents) > 1 and record.path == GLOBAL_MANIFEST_PATH:
            new_content = merge_manifest_files(contents)
            save_records(db, [record.write(compute_digest(new_content))])
        elif len(contents) > 1:
            save_records(db, [record.supersede(version for version in record.versions if version.text != digests[0])])
            for digest, content in zip(digests[1:], contents[1:], strict=True):
                copies[copy_path := _get_copy_path(record.path, digest)] = content
                if not record.path.startswith("."):
                    messages.append(f"{record.path} differed between two devices. The other version is {copy_path}.")
        if record.path == GLOBAL_MANIFEST_PATH:
            writer.staged_manifest = new_content
        writer.stage_file(record.path, old_content, new_content)
    for path in copies.keys() - {record.path for record in records}:
        if writer.scan.read_unchanged_file(path) is None:
            save_records(db, capture_whole_files(db, {path: compute_digest(copies[path])}))
            writer.stage_file(path, None, copies[path])
    return messages


def _get_copy_path(path: str, digest: str) -> str:
    original = PurePosixPath(path)
    if original.parent.name == MANIFEST_DIRECTORY_NAME:  # two imports got the same number
        return str(original.with_stem(str(int(digest[:12], 16))))
    return str(original.with_stem(f"{original.stem[:_MAX_STEM_LENGTH]}.conflict-{digest[:8]}"))
