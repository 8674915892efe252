"""The append-only journal of what markers did in the browser. A stored key never changes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec import Struct

from grader.classroom.storage.formats import FORMAT
from grader.classroom.storage.store import JOURNAL_FILE
from grader.errors import GraderError
from grader.model.questions import RubricItem
from grader.util.files import require_format


class LineComment(Struct, frozen=True):
    """A comment on the line `number` of a code answer, which read `code`."""

    number: int
    code: str
    text: str


class Assessment(Struct, frozen=True, omit_defaults=True):
    """A marker's judgement of one answer."""

    item_ids: tuple[str, ...] = ()
    adjustment: float | None = None
    fixed_mark: float | None = None  # Replaces the rubric and the adjustment.
    comment: str = ""
    line_comments: tuple[LineComment, ...] = ()
    answer_digest: str = ""  # Of the answer that was judged.
    group: int = 0  # Equal for answers that were marked together.
    replaced_cells: tuple[str, ...] = ()  # Digests of the sheet edits that this supersedes.


class ItemEdit(Struct, frozen=True, omit_defaults=True):
    """A rubric item that was created, changed or deleted in the browser."""

    item: RubricItem
    original: RubricItem | None = None  # In questions.toml. A later change there prevails.
    is_deleted: bool = False


class RubricEdits(Struct, frozen=True, omit_defaults=True):
    """All changes to one question's rubric."""

    items: dict[str, ItemEdit] = {}
    deduct: bool | None = None


class Event(Struct, kw_only=True, omit_defaults=True):
    """One action, with the state before it."""

    format: int
    time: datetime
    marker: str  # A random id of the browser.
    question: str
    description: str
    assessments: dict[str, Assessment] = {}  # By student key, as is the next.
    previous_assessments: dict[str, Assessment] = {}
    rubric: RubricEdits | None = None
    previous_rubric: RubricEdits | None = None
    used_items: list[RubricItem] = []  # Copies, in case questions.toml loses them.
    is_undo: bool = False  # It reverts, or gives up reverting, the marker's last action.


class Journal:
    """The state that results from the journal in `directory`. Call `read_events` to update it."""

    def __init__(self, directory: Path) -> None:
        self.path = directory / JOURNAL_FILE
        self.revision = 0
        # By question id and student key: the revision and its assessment.
        self.assessments: dict[tuple[str, str], tuple[int, Assessment]] = {}
        self.rubrics: dict[str, RubricEdits] = {}
        self.used_items: dict[str, dict[str, RubricItem]] = {}
        self.undo_stacks: dict[str, list[Event]] = {}  # By marker.
        self._offset = self._line_count = 0

    def read_events(self) -> list[Event]:
        """Apply and return the events that were appended since the last call.

        A last line without a line ending was never reported as saved, and is ignored.
        """
        size = self.path.stat().st_size if self.path.exists() else 0
        if size < self._offset:
            raise GraderError(f"{self.path} was deleted or shortened. Start `grader mark` again.")
        if size == self._offset:
            return []
        events = []
        with self.path.open("rb") as file:
            file.seek(self._offset)
            for line in filter(lambda line: line.endswith(b"\n"), file):
                events.append(self._decode_event(line))
                self._apply_event(events[-1])
                self._offset += len(line)
        return events

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Exclude other writers. Call `read_events` with the lock held, before `append_event`."""
        with FileLock(self.path.with_name(".journal.lock")):
            yield

    def append_event(self, event: Event) -> None:
        """Write `event` through to the disk."""
        with self.path.open("ab") as file:
            file.truncate(self._offset)  # Removes the remains of an interrupted write.
            file.write(msgspec.json.encode(event) + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _decode_event(self, line: bytes) -> Event:
        try:
            event = msgspec.json.decode(line, type=Event)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise GraderError(
                f"{self.path}, line {self._line_count + 1} is corrupt ({error}). Restore the file "
                "from a backup, or delete it to keep only the marks and comments in the sheet."
            ) from error
        require_format(self.path, event.format, FORMAT)
        return event

    def _apply_event(self, event: Event) -> None:
        # From the time, so that it also exceeds those of a journal that was deleted or restored.
        self.revision = max(self.revision + 1, int(1000 * event.time.timestamp()))
        self._line_count += 1
        for key, assessment in event.assessments.items():
            self.assessments[event.question, key] = self.revision, assessment
        if event.rubric is not None:
            self.rubrics[event.question] = event.rubric
        for item in event.used_items:
            self.used_items.setdefault(event.question, {})[item.id] = item
        stack = self.undo_stacks.setdefault(event.marker, [])
        if event.is_undo:
            del stack[-1:]
        else:
            stack.append(event)
