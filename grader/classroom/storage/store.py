"""The layout of an output directory."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from grader.classroom.storage.formats import (
    FORMAT,
    Decisions,
    Manifest,
    StoredAttempt,
    StudentRecord,
    Totals,
)
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.files import compute_digest, read_versioned, write_atomically

ADJUSTMENTS_FILE = "adjustments.csv"
EXTENSIONS_FILE = "extensions.csv"
MARKS_FILE = "marks.csv"
JOURNAL_FILE = "marks.jsonl"

_UNSAFE_CHARACTERS = re.compile(
    r'[\x00-\x1f\x7f<>:"/\\|?*%]|^[. ]|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$)).', re.IGNORECASE
)
_MAX_STEM_BYTES = 150
_RESERVED_FILES = (
    *(
        f"{name}.{kind}"
        for name in ("adjustments", "extensions", "marks")
        for kind in ("csv", "xlsx")
    ),
    *("grades.csv", "attempts.csv", "class.json", "totals.json", "decisions.json", JOURNAL_FILE),
)
_DIRECTORIES = ("records", "results", "feedback", "files", "attempts", "exports")


class Store:
    """Access to the output directory `root`. A student's files are addressed by their `stem`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifest_path = root / "class.json"
        self.grades_path = root / "grades.csv"
        self.attempts_path = root / "attempts.csv"
        self.totals_path = root / "totals.json"
        self.decisions_path = root / "decisions.json"
        self.summary_path = root / "summary.txt"

    def get_record_path(self, stem: str) -> Path:
        """Return the path of the record for `stem`."""
        return self.root / "records" / f"{stem}.json"

    def get_result_path(self, stem: str) -> Path:
        """Return the path of the redacted result for `stem`."""
        return self.root / "results" / f"{stem}.json"

    def get_feedback_path(self, stem: str) -> Path:
        """Return the path of the feedback text for `stem`."""
        return self.root / "feedback" / f"{stem}.txt"

    def get_page_path(self, stem: str) -> Path:
        """Return the path of the feedback page for `stem`."""
        return self.root / "feedback" / f"{stem}.html"

    def get_attempt_path(self, digest: str) -> Path:
        """Return the path of the archive of the attempt `digest`, which teammates share."""
        return self.root / "attempts" / f"{digest}.zip"

    def get_files_path(self, stem: str) -> Path:
        """Return the path of the archive of the graded files for `stem`."""
        return self.root / "files" / f"{stem}.zip"

    def get_export_marker_path(self, path: Path, content: bytes) -> Path:
        """Return the empty file that records that `content` was exported under the name of `path`.

        The export itself cannot carry a marker, because the LMS must accept it.
        """
        return self.root / "exports" / compute_digest(path.name, content)

    def is_in_use(self) -> bool:
        """Return whether a grading run has started in this directory."""
        return self.manifest_path.exists() or (self.root / ADJUSTMENTS_FILE).exists()

    def is_managed_path(self, path: Path) -> bool:
        """Return whether `path` is in a subdirectory that the grader writes."""
        return any(path.is_relative_to(self.root / directory) for directory in _DIRECTORIES)

    def is_reserved_path(self, path: Path) -> bool:
        """Return whether `path` is one that holds grades or the instructor's decisions."""
        store, path = Store(self.root.resolve()), path.resolve()
        is_reserved_file = path.parent == store.root and path.name.casefold() in _RESERVED_FILES
        return is_reserved_file or store.is_managed_path(path)

    @contextmanager
    def lock(self, *, is_brief: bool = False) -> Iterator[None]:
        """Hold the directory's exclusive lock. The operating system releases it on exit.

        Raises GraderError if another process holds it, but waits for one that passed `is_brief`.
        """
        self.root.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            wait_lock = stack.enter_context(FileLock(self.root / ".wait.lock"))
            try:
                stack.enter_context(FileLock(self.root / ".lock", timeout=0))
            except Timeout:
                message = f"Another grader is writing to {self.root}. Wait for it."
                raise GraderError(message) from None
            if not is_brief:
                wait_lock.release()
            for directory in ("", *_DIRECTORIES):
                for partial_file in (self.root / directory).glob(f".{'?' * 16}.partial"):
                    partial_file.unlink()
            yield

    def load_manifest(self) -> Manifest | None:
        """Return the manifest, or None if there is none. Raises GraderError if it is corrupt."""
        try:
            return read_versioned(self.manifest_path, Manifest, FORMAT)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            advice = "Delete it and grade again."
            raise GraderError(f"{self.manifest_path} is corrupt ({error}). {advice}") from error

    def save_manifest(self, manifest: Manifest) -> None:
        """Write `manifest` atomically if it changed. A marking server then reloads the class."""
        content = msgspec.json.encode(manifest)
        if not self.manifest_path.exists() or self.manifest_path.read_bytes() != content:
            write_atomically(self.manifest_path, content)

    def load_totals(self) -> Totals:
        """Return the published grades, which are empty if the file is missing or corrupt."""
        try:
            return read_versioned(self.totals_path, Totals, FORMAT)
        except FileNotFoundError, msgspec.DecodeError:
            return Totals()

    def save_totals(self, totals: Totals) -> None:
        """Write `totals` atomically."""
        write_atomically(self.totals_path, msgspec.json.encode(totals))

    def load_decisions(self) -> Decisions:
        """Return the attempts that decisions were made on. Raises GraderError if it is corrupt."""
        try:
            return read_versioned(self.decisions_path, Decisions, FORMAT)
        except FileNotFoundError:
            return Decisions()
        except msgspec.DecodeError as error:
            advice = "Delete it to apply every decision to the current files."
            raise GraderError(f"{self.decisions_path} is corrupt ({error}). {advice}") from error

    def save_decisions(self, decisions: Decisions) -> None:
        """Write `decisions` atomically."""
        write_atomically(self.decisions_path, msgspec.json.encode(decisions))

    def list_stems(self) -> list[str]:
        """Return the stem of every record."""
        return sorted(path.stem for path in (self.root / "records").glob("*.json"))

    def load_record(self, stem: str) -> StudentRecord | None:
        """Return the record for `stem`, or None if it is missing or corrupt."""
        try:
            return read_versioned(self.get_record_path(stem), StudentRecord, FORMAT)
        except FileNotFoundError, msgspec.DecodeError:
            return None

    def save_record(self, stem: str, record: StudentRecord) -> None:
        """Write `record` for `stem` atomically."""
        write_atomically(self.get_record_path(stem), msgspec.json.encode(record))

    def load_files(self, stem: str) -> dict[str, bytes]:
        """Return the graded files for `stem`, by name."""
        return _read_archive(self.get_files_path(stem))

    def load_attempt(self, attempt: StoredAttempt | None) -> dict[str, bytes]:
        """Return the files of `attempt` by name, or none if it is None or was unreadable."""
        if attempt is None or attempt.diagnostics.error:
            return {}
        return _read_archive(self.get_attempt_path(attempt.digest))

    def save_attempt(self, digest: str, files: dict[str, bytes]) -> None:
        """Archive `files`, the attempt `digest`. Nothing ever deletes such an archive."""
        path, content = self.get_attempt_path(digest), _build_archive(files)
        if not path.exists() or path.stat().st_size != len(content):
            write_atomically(path, content)

    def save_student(self, stem: str, record: StudentRecord, files: dict[str, bytes]) -> None:
        """Write `record` and the graded `files` for `stem`."""
        write_atomically(self.get_files_path(stem), _build_archive(files))
        self.save_record(stem, record)  # Last: until then, a rerun grades this student again.

    def delete_student(self, stem: str) -> None:
        """Delete the files that are derived for `stem`, and its record unless it has attempts."""
        getters = self.get_result_path, self.get_feedback_path, self.get_page_path
        for get_path in (*getters, self.get_files_path):
            get_path(stem).unlink(missing_ok=True)
        if not ((record := self.load_record(stem)) and record.attempts):
            self.get_record_path(stem).unlink(missing_ok=True)


def compute_attempt_digest(files: dict[str, bytes], error: str) -> str:
    """Return the digest of an attempt with `files`, whose reading failed with any `error`."""
    return compute_digest(
        str(bool(error)), *(part for name in sorted(files) for part in (name, files[name]))
    )


def _build_archive(files: dict[str, bytes]) -> bytes:
    """Return a zip of `files`. Their names never become paths."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def _read_archive(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (FileNotFoundError, zipfile.BadZipFile) as error:
        raise GraderError(
            f"{path} is missing or damaged. Grade a download with that student in it, or delete "
            "their file in records/ to drop them."
        ) from error


def require_outside_exercises(path: Path, course: Course) -> None:
    """Raise GraderError if the output `path` is in the directory of `course` that students get."""
    resolved = path.resolve()
    parents = (parent for parent in (resolved, *resolved.parents) if parent.exists())
    if any(parent.samefile(course.exercises_dir) for parent in parents):
        cause = f"--out {path} is inside {course.exercises_dir}, which is distributed to students."
        raise GraderError(f"{cause} Pass a path outside it.")


def allocate_stem(key: str, used_stems: set[str]) -> str:
    """Return a portable, unique file stem for `key`, and add it casefolded to `used_stems`."""
    stem = _UNSAFE_CHARACTERS.sub(lambda match: f"%{ord(match[0]):02X}", key)
    if len(stem.encode()) > _MAX_STEM_BYTES or stem.casefold() in used_stems:
        prefix = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
        stem = f"{prefix}~{compute_digest(key)[:8]}"
    used_stems.add(stem.casefold())
    return stem
