"""The `Target` on a branch of a git repository. Nothing is checked out, so no remote path reaches the file system."""

from pathlib import Path

from quizapp.collection.sources.git import run_git_binary
from quizapp.collection.sync.file_format import MAX_FILE_BYTES
from quizapp.collection.sync.target import ROOT_NAME, FileInfo, is_sync_file_name
from quizapp.errors import QuizappError

MAX_PUSH_ATTEMPT_COUNT = 5

_BRANCH = f"refs/heads/{ROOT_NAME}"
_OUTGOING_REF = "refs/outgoing"
_CONFIG_OPTIONS = (
    *("-c", "gc.autoDetach=false", "-c", "core.compression=0", "-c", "push.gpgSign=false"),
    *("-c", "core.logAllRefUpdates=false"),  # a reflog records the arguments of a fetch, which can hold a password
)


class GitTarget:
    """The branch `ROOT_NAME` of `url`. The bare repository `cache_directory` must have no other user meanwhile."""

    def __init__(self, url: str, cache_directory: Path) -> None:
        self._url, self._directory = url, cache_directory
        self._commit_id = ""  # empty if the branch does not exist
        self._blob_ids: dict[str, str] = {}
        self._pending_commands: list[str] = []  # for `git fast-import`

    def list_files(self) -> dict[str, FileInfo]:
        self._directory.mkdir(parents=True, exist_ok=True)
        for lock_path in (*self._directory.glob("*.lock"), *self._directory.glob("refs/**/*.lock")):
            lock_path.unlink()  # left by a killed process
        self._run_git("init", "--quiet", "--bare", "--template=")
        self._fetch_branch()
        files = {}
        for line in self._run_git("ls-tree", "-rlz", self._commit_id).split(b"\0")[:-1] if self._commit_id else ():
            metadata, _, name = line.decode(errors="replace").partition("\t")
            _, object_type, blob_id, size = metadata.split()
            if object_type == "blob" and name.isprintable() and is_sync_file_name(name.partition("/")[2]):
                files[name], self._blob_ids[name] = FileInfo(int(size), blob_id), blob_id
        return files

    def read_file(self, name: str) -> bytes:
        return self._run_git("cat-file", "blob", self._blob_ids[name])

    def write_file(self, name: str, content: bytes) -> FileInfo:
        blob_id = self._blob_ids[name] = self._run_git("hash-object", "-w", "--stdin", stdin=content).decode().strip()
        self._pending_commands.append(f"M 100644 {blob_id} {name}\n")
        return FileInfo(len(content), blob_id)

    def delete_file(self, name: str) -> None:
        self._pending_commands.append(f"D {name}\n")

    def commit_changes(self) -> None:
        """Push one commit. If another device pushed first, repeat on top of its commit, which changed other files."""
        attempt_count = 0
        while self._pending_commands:
            parent_id = self._commit_id
            header = f"reset {_OUTGOING_REF}\ncommit {_OUTGOING_REF}\ncommitter quizapp <> now\ndata 4\nSync\n"
            stream = "".join([header, f"from {parent_id}\n" if parent_id else "", *self._pending_commands])
            self._run_git("fast-import", "--quiet", "--force", "--date-format=now", stdin=stream.encode())
            try:
                self._run_git("push", "--quiet", "--", self._url, f"{_OUTGOING_REF}:{_BRANCH}")
            except QuizappError:
                self._fetch_branch()
                attempt_count += 1
                if self._commit_id == parent_id or attempt_count == MAX_PUSH_ATTEMPT_COUNT:
                    raise
            else:
                self._commit_id = self._read_commit_id(_OUTGOING_REF)
                self._pending_commands.clear()

    def _fetch_branch(self) -> None:
        # With a pattern, an absent branch is pruned instead of being an error.
        options = ("--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        self._run_git("fetch", *options, "--", self._url, f"+{_BRANCH}*:{_BRANCH}*")
        self._commit_id = self._read_commit_id(_BRANCH)

    def _read_commit_id(self, ref: str) -> str:
        return self._run_git("for-each-ref", "--format=%(objectname)", ref).decode().strip()

    def _run_git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return run_git_binary(
            self._directory, "--git-dir=.", *_CONFIG_OPTIONS, *arguments, stdin=stdin, max_bytes=MAX_FILE_BYTES + 1
        )
