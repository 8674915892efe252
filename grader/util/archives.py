"""Reproducible zip archives."""

import io
import zipfile
from collections.abc import Collection, Mapping


def build_zip(files: Mapping[str, bytes], executable: Collection[str] = ()) -> bytes:
    """Return a zip of `files` without timestamps. The names in `executable` get mode 755."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            entry.external_attr = (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
