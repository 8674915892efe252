"""The server's view of an output directory, which follows the files and publishes the grades."""

import gc
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.classroom.gradebook.answer_collection import build_mark_sheet
from grader.classroom.gradebook.answer_reader import AnswerReader
from grader.classroom.gradebook.grades import Grade, Gradebook
from grader.classroom.gradebook.publish import publish_grades
from grader.classroom.storage.store import ADJUSTMENTS_FILE, EXTENSIONS_FILE, MARKS_FILE, Store
from grader.classroom.summary import Summary
from grader.errors import GraderError
from grader.marking.index import ClassIndex
from grader.model.course import Course
from grader.model.questions import get_guides_path

_POLL_SECONDS = 1.0  # Between checks for files that other programs changed.
_DEBOUNCE_SECONDS = 0.3
_MAX_PAUSE_SECONDS = 5.0  # The publisher pauses for as long as it worked, up to this.

type _Signature = dict[Path, tuple[int, int, int] | None]


class Workspace:
    """The grades in the output `directory` of `course`. Use them inside `synchronize`."""

    def __init__(self, directory: Path, course: Course) -> None:
        self.store = Store(directory)
        self.load_error = ""  # Why changed files could not be read. The last good state is used.
        self.publish_error = ""
        self._course_root = course.root
        self._class_paths = [
            *(self.store.manifest_path, self.store.summary_path),
            *(course.exercises_dir / name for name in ("course.toml", "questions.toml")),
        ]
        sheets = (directory / name for name in (MARKS_FILE, ADJUSTMENTS_FILE, EXTENSIONS_FILE))
        self._paths = [*self._class_paths, get_guides_path(course)]
        self._paths += [path.with_suffix(kind) for path in sheets for kind in (".csv", ".xlsx")]
        self._condition = threading.Condition(threading.RLock())
        self._request_count, self._published_count, self._is_closing = 1, 0, False
        self._loaded_signature: _Signature = {}
        self._waiter_count = 0  # Requests that wait for the publisher, which then does not pause.
        self._grade_digests: dict[str, str] = {}
        self._last_publication: tuple[ClassIndex, str] | None = None
        self._signature = _stat_files(self._paths)
        self._load_files()
        self._publisher = threading.Thread(target=self._run_publisher, daemon=True)
        self._publisher.start()

    @contextmanager
    def synchronize(self) -> Iterator[None]:
        """Exclude other threads, and first read whatever changed on the disk."""
        with self._condition:
            if (signature := _stat_files(self._paths)) != self._signature:
                self._signature = signature
                try:
                    self._load_files()
                    self.load_error = ""
                except (GraderError, OSError) as error:
                    self.load_error = str(error)
                self.request_publish()
            self.gradebook.marks.read_new_events()
            yield

    def request_publish(self) -> None:
        """Have the mark sheet, grades.csv and the feedback updated in the background."""
        with self._condition:
            self._request_count += 1
            self._condition.notify_all()

    def wait_until_published(self, timeout: float) -> bool:
        """Return whether every change was published within `timeout` seconds."""
        with self.synchronize():
            target = self._request_count
            self._waiter_count += 1
            self._condition.notify_all()
            is_done = self._condition.wait_for(lambda: self._published_count >= target, timeout)
            self._waiter_count -= 1
            return is_done

    def read_gradebook(self) -> Gradebook:
        """Return a new gradebook from the files as they are now."""
        return Gradebook(self.store.root, Course(self._course_root), answers=self.index.reader)

    def close(self) -> None:
        """Publish any remaining change, and stop following the files."""
        with self._condition:
            self._is_closing = True
            self._condition.notify_all()
        self._publisher.join()

    def _load_files(self) -> None:
        if all(self._signature[p] == self._loaded_signature.get(p, ()) for p in self._class_paths):
            self.gradebook = self.read_gradebook()
        else:
            gradebook = Gradebook(self.store.root, course := Course(self._course_root))
            questions = gradebook.marks.questions
            gradebook.answers = AnswerReader(self.store, course, questions, is_cached=True)
            self.index: ClassIndex = ClassIndex(gradebook)
            self.gradebook = gradebook
            gc.freeze()  # Traversing the index in every collection would delay requests.
            threading.Thread(target=_prepare_groupings, args=[self.index], daemon=True).start()
        self._loaded_signature = dict(self._signature)

    def _run_publisher(self) -> None:
        pause = _DEBOUNCE_SECONDS
        while True:
            with self._condition:
                self._condition.wait_for(
                    lambda: self._is_closing or self._request_count > self._published_count,
                    _POLL_SECONDS,
                )
                self._condition.wait_for(lambda: self._is_closing or self._waiter_count, pause)
                is_last = self._is_closing
            start, target, error_message = time.monotonic(), self._request_count, ""
            try:
                with self.synchronize():
                    target = self._request_count
                if target > self._published_count or self.publish_error:
                    self._publish_changes()
            except Exception as error:  # The marks are in the journal. Report it, and try again.
                error_message = str(error) or repr(error)
            with self._condition:
                self._published_count, self.publish_error = target, error_message
                self._condition.notify_all()
            if is_last:
                return
            pause = max(_DEBOUNCE_SECONDS, min(time.monotonic() - start, _MAX_PAUSE_SECONDS))

    def _publish_changes(self) -> None:
        sheet_error = None
        with self.store.lock(is_brief=True):
            with self.synchronize():  # No regrade can start now, so the index stays current.
                index, signature = self.index, dict(self._signature)
                if self.load_error:
                    raise GraderError(self.load_error)
            gradebook = self.read_gradebook()
            if not gradebook.marks.is_sheet_current():
                sheet = gradebook.marks.sheet
                content = build_mark_sheet(gradebook.marks, index.answers, Summary())
                try:
                    with self._condition:
                        sheet.replace_content(content)
                        # The new sheet has no mark that is not loaded, so requests need no reload.
                        if self._signature == signature:
                            signature |= _stat_files([sheet.path])
                            self._signature = dict(signature)
                except OSError as error:  # Excel locks an open file on Windows.
                    sheet_error = GraderError(f"Close {sheet.path}, which is not current: {error}")
                gradebook = self.read_gradebook()
                if not (sheet_error or gradebook.marks.is_sheet_current()):
                    self.request_publish()  # An old copy was saved right after the replacement.
            if (stored_digest := self.store.load_totals().inputs_digest) != gradebook.inputs_digest:
                if self._last_publication != (index, stored_digest):  # Another program published.
                    self._grade_digests.clear()
                self._last_publication = None
                publish_grades(
                    gradebook,
                    Summary(),
                    self._yield_to_requests,
                    published_digests=self._grade_digests,
                )
                self._last_publication = index, gradebook.inputs_digest
        with self._condition:
            if self._signature == signature == _stat_files(self._paths):
                self.gradebook = gradebook
        if sheet_error:
            raise sheet_error

    def _yield_to_requests(self, _grade: Grade) -> None:
        with self._condition:  # A request holds it, and is faster without competing for the GIL.
            pass


def _prepare_groupings(index: ClassIndex) -> None:
    for question in index.reader.questions:
        index.get_grouping(question)


def _stat_files(paths: Iterable[Path]) -> _Signature:
    signature: _Signature = {}
    for path in paths:
        try:
            status = path.stat()
            signature[path] = status.st_ino, status.st_mtime_ns, status.st_size
        except FileNotFoundError:
            signature[path] = None
    return signature
