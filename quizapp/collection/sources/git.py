"""Run git on untrusted repositories, without executing their code or prompting for input."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from quizapp.collection.source_paths import MAX_SOURCE_ENTRY_COUNT, redact_url_credentials, to_absolute_path
from quizapp.collection.sources.clone_record import read_clone_record, write_clone_record
from quizapp.errors import QuizappError

GIT_TIMEOUT_SECONDS = 300
MAX_CHECKOUT_BYTES = 2 * 2**30
MAX_STDOUT_BYTES = 200 * MAX_SOURCE_ENTRY_COUNT
MAX_STDERR_BYTES = 4000

_TOO_LARGE_MESSAGE = f"The repository has more than {MAX_SOURCE_ENTRY_COUNT:,} files or {MAX_CHECKOUT_BYTES >> 30} GB."

_ALLOWED_PROTOCOLS = ("https", "http", "ssh", "git", "file")
_URL_PATTERN = re.compile(rf"(?:{'|'.join(_ALLOWED_PROTOCOLS)})://(?!-|[^/]*@-)[^\0-\x1f]+")
_SCP_STYLE_URL_PATTERN = re.compile(r"(?:\w[\w.-]*@\w[\w.-]*|\w[\w-]*(?:\.[\w-]+)+):(?![-:])[^\0-\x1f]+")
_PROTOCOL_PREFIX_PATTERN = re.compile(r"[A-Za-z][\w+.-]*(?:://|::)")

_GIT_DIR_OPTION = "--git-dir=.git"  # stops git from discovering a repository in the checkout or its parents
_CONFIG_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "core.askPass=")
_ENVIRONMENT_OVERRIDES = {
    "GIT_ALLOW_PROTOCOL": ":".join(_ALLOWED_PROTOCOLS),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LFS_SKIP_SMUDGE": "1",  # a repository can name any server for its large files
    "LANGUAGE": "en",  # error messages are parsed
}
# When quizapp runs from a git hook, these would point git at the hook's repository.
_REPOSITORY_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}


def parse_repository_url(text: str) -> str | None:
    """Return the URL to clone if `text` is a git URL or the path of a bare repository, or else None.

    Raise QuizappError if `text` is a URL with an unsupported protocol.
    """
    if os.path.lexists(text):
        path = to_absolute_path(text)
        is_bare_repository = (path / "HEAD").is_file() and (path / "objects").is_dir()
        return path.as_uri() if is_bare_repository else None
    if _URL_PATTERN.fullmatch(text) or _SCP_STYLE_URL_PATTERN.fullmatch(text):
        return text
    if _PROTOCOL_PREFIX_PATTERN.match(text):
        raise QuizappError(
            f"{redact_url_credentials(text)} is not a supported repository URL. "
            f"Use one that starts with {', '.join(f'{protocol}://' for protocol in _ALLOWED_PROTOCOLS)}."
        )
    return None


def clone_repository(url: str, directory: Path) -> None:
    """Check out the latest commit of the default branch of `url` into `directory`, without submodules."""
    options = ("--quiet", "--single-branch", "--no-checkout", "--template=", "--no-recurse-submodules")
    try:
        _run_git(directory.parent, "clone", "--depth=1", *options, "--", url, str(directory))
    except QuizappError as error:
        if "not support shallow" not in str(error):  # a static HTTP server can only send the whole history
            raise
        _run_git(directory.parent, "clone", *options, "--", url, str(directory))
    if not _run_git(directory, "branch", "--list"):
        raise QuizappError("Its default branch has no commits.")
    # A few kilobytes of nested trees can expand to more files than any disk holds.
    sizes = [line.split()[3] for line in _run_git(directory, "ls-tree", "-rtl", "HEAD").splitlines()]
    if len(sizes) > MAX_SOURCE_ENTRY_COUNT or sum(int(size) for size in sizes if size != "-") > MAX_CHECKOUT_BYTES:
        raise QuizappError(_TOO_LARGE_MESSAGE)
    _run_git(directory, "reset", "--quiet", "--hard", "--no-recurse-submodules")
    write_clone_record(directory, _run_git(directory, "rev-parse", "HEAD").strip())


def read_origin_url(directory: Path) -> str:
    """Return the URL of the remote of the clone `directory`, with its credentials, or "" if it has none."""
    if (config_path := directory / ".git/config").is_file():
        with suppress(QuizappError):
            urls = _run_git(
                directory.parent, "config", "--file", str(config_path), "--get-regexp", r"^remote\..*\.url$"
            )
            return urls.splitlines()[0].partition(" ")[2]  # the first remote, since git's settings can rename it
    return ""


def is_clone_up_to_date(url: str, directory: Path) -> bool:
    """Return whether `directory` was cloned from the HEAD of `url`, whichever branch the user has checked out since.

    A corrupt or restored clone is not up to date, so it is recloned.
    """
    record = read_clone_record(directory)
    revision = record.commit_id if record else "@{upstream}"  # release 0.1.0 wrote no record
    try:
        local_commit = _run_git(directory, _GIT_DIR_OPTION, "rev-parse", "--verify", f"{revision}^{{commit}}").split()
    except QuizappError:
        return False
    return local_commit == _run_git(directory, _GIT_DIR_OPTION, "ls-remote", "--", url, "HEAD").split()[:1]


def _run_git(directory: Path, *arguments: str) -> str:
    """Run git in `directory` and return its stdout. Raise QuizappError on failure, timeout or excessive output."""
    return run_git_binary(directory, *arguments, max_bytes=MAX_STDOUT_BYTES).decode(errors="replace")


def run_git_binary(directory: Path, *arguments: str, stdin: bytes = b"", max_bytes: int) -> bytes:
    """Like `_run_git`, but pass `stdin` to git, and return its stdout undecoded, unless that reaches `max_bytes`."""
    with ExitStack() as exit_stack:
        stdin_file, stderr_file = (exit_stack.enter_context(tempfile.TemporaryFile()) for _ in range(2))
        stdin_file.write(stdin)
        stdin_file.seek(0)
        process = exit_stack.enter_context(_start_git(directory, arguments, stdin_file.fileno(), stderr_file.fileno()))
        assert process.stdout
        timer = threading.Timer(GIT_TIMEOUT_SECONDS, _kill_process_group, [process])
        timer.start()
        try:
            stdout = process.stdout.read(max_bytes)
            if len(stdout) == max_bytes:
                raise QuizappError(_TOO_LARGE_MESSAGE)
            if process.wait() == 0:
                return stdout
        finally:
            timer.cancel()
            _kill_process_group(process)
        stderr_file.seek(0)
        stderr = stderr_file.read(MAX_STDERR_BYTES).decode(errors="replace")
    if process.returncode < 0:
        raise QuizappError(f"git was terminated before it finished (the timeout is {GIT_TIMEOUT_SECONDS} s).")
    raise QuizappError(_format_git_error(stderr))


def _start_git(
    directory: Path, arguments: tuple[str, ...], stdin_descriptor: int, stderr_descriptor: int
) -> subprocess.Popen[bytes]:
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        return subprocess.Popen(
            ["git", *_CONFIG_OPTIONS, *arguments],
            cwd=directory,
            env=environment | _ENVIRONMENT_OVERRIDES,
            stdin=stdin_descriptor,
            stdout=subprocess.PIPE,
            stderr=stderr_descriptor,
            start_new_session=True,  # without a controlling terminal, ssh cannot prompt either
        )
    except FileNotFoundError as error:
        raise QuizappError("git is not installed. Install it, or add a local directory instead.") from error


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """Kill git and its transport helper, which would otherwise keep the pipe open."""
    if process.poll() is not None:
        return
    with suppress(ProcessLookupError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()


def _format_git_error(stderr: str) -> str:
    lines = [line for line in stderr.splitlines() if line.strip()] or ["no error message"]
    error_line = next((line for line in lines if not line.lower().startswith("warning")), lines[0])
    reason = redact_url_credentials(error_line.removeprefix("fatal: ").rstrip("."))
    return f"git failed: {reason}. Check the URL, and that `git clone` does not prompt for a password."
