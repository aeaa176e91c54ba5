"""The interface between the sync engine, which moves opaque payloads, and the code that knows what they mean."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from quizapp.errors import QuizappError

MAX_PAYLOAD_BYTES = 256 * 2**20  # uncompressed


class InvalidPayloadError(QuizappError):
    """A payload has a correct checksum and invalid content. The file that contains it is reported and skipped."""


@dataclass(kw_only=True)
class SyncReport:
    """What one sync did. The keys of the counters are plural nouns, and appear in `quizapp sync --json`."""

    sent_counts: Counter[str] = field(default_factory=Counter)
    received_counts: Counter[str] = field(default_factory=Counter)
    waiting_counts: Counter[str] = field(default_factory=Counter)  # received, but a dependency is missing
    conflict_messages: list[str] = field(default_factory=list)
    warning_messages: list[str] = field(default_factory=list)  # each sync repeats those that still apply
    one_time_warning_messages: list[str] = field(default_factory=list)  # `run_sync` adds these to `warning_messages`
    sent_bytes: int = 0
    received_bytes: int = 0
    other_device_count: int = 0  # those that have files at the target


class Channel[Decoded](Protocol):
    """One kind of synchronized data, as a set of immutable facts. An instance serves one sync of one collection.

    A payload may arrive late, repeatedly, or before those that it depends on. The engine calls the methods in the
    order of their definitions, and the process may be killed at any point.
    """

    name: str  # stored in sync files

    def record_local_changes(self) -> None:
        """Store local changes as unsent facts. No transaction is open; begin one only if something changed."""

    def decode_payload(self, payload: bytes) -> Decoded:
        """Parse and validate `payload` without side effects. Raise `InvalidPayloadError` if it is invalid."""

    def apply_payloads(self, payloads: Sequence[Decoded], report: SyncReport) -> None:
        """Store the facts of `payloads` as sent, and apply every stored fact whose dependencies are present.

        This runs in every sync, even without `payloads`, in one write transaction for all channels. A large update
        repeats `decode_payload` and this method for each group of files.
        """

    def collect_payloads(self, report: SyncReport, *, is_full: bool) -> Iterator[bytes]:
        """Yield the unsent facts, or if `is_full`, all facts, including waiting ones and those of other devices.

        This runs in a read transaction. No payload may exceed `MAX_PAYLOAD_BYTES`.
        """

    def mark_collected_as_sent(self) -> None:
        """Record that the target durably holds what `collect_payloads` yielded. This runs in a write transaction."""
