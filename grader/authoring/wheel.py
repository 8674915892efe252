"""A wheel of this package, built offline from the installed files.

Releases and bundles include it, so that they install without access to a repository.
"""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Mapping
from importlib import metadata

from grader.authoring import distribution
from grader.errors import GraderError
from grader.model.course import Course
from grader.util.archives import build_zip
from grader.util.files import read_text

DISTRIBUTION = "grader-framework"

_GRADER_REQUIREMENT = re.compile(r"grader[-_]framework", re.IGNORECASE)
_PINNED_LIBRARIES = ("hypothesis", "numpy", "pytest")
_WHEEL = b"Wheel-Version: 1.0\nGenerator: grader\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def build_install_files(course: Course) -> dict[str, bytes]:
    """Return the wheel under `vendor/`, and a `requirements.txt` for it and for `course`."""
    name, content = build_wheel()
    requirements_path = course.root / "requirements.txt"
    lines = read_text(requirements_path).splitlines() if requirements_path.exists() else []
    lines = [f"./vendor/{name}", *(line for line in lines if not _GRADER_REQUIREMENT.search(line))]
    return {f"vendor/{name}": content, "requirements.txt": "\n".join([*lines, ""]).encode()}


def build_constraints() -> dict[str, bytes]:
    """Return a `constraints.txt` that pins the libraries on which cases and verdicts depend."""
    pins = (f"{name}=={metadata.version(name).partition('+')[0]}\n" for name in _PINNED_LIBRARIES)
    return {"constraints.txt": "".join(pins).encode()}


def build_wheel() -> tuple[str, bytes]:
    """Return the wheel's file name and content, which are reproducible."""
    try:
        installed = metadata.distribution(DISTRIBUTION)
    except metadata.PackageNotFoundError as error:
        raise GraderError(
            f"{DISTRIBUTION} is not installed, so its wheel cannot be built. Install it with pip."
        ) from error
    stem = f"{DISTRIBUTION.replace('-', '_')}-{installed.version}"
    files = {f"grader/builtin/{n}": c for n, c in distribution.collect_builtin_files().items()}
    for path in distribution.list_package_files():
        name = path.relative_to(distribution.PACKAGE_DIRECTORY).as_posix()
        files[f"grader/{name}"] = path.read_bytes()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            files[f"{stem}.dist-info/{name}"] = text.encode()
    record = f"{stem}.dist-info/RECORD"
    files = dict(sorted(files.items()))
    files[record] = _build_record(files, record)
    return f"{stem}-py3-none-any.whl", build_zip(files)


def _build_record(files: Mapping[str, bytes], record_name: str) -> bytes:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    for name, content in files.items():
        checksum = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        writer.writerow([name, f"sha256={checksum.decode()}", len(content)])
    writer.writerow([record_name, "", ""])
    return table.getvalue().encode()
