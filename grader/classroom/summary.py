"""A command's report to the instructor, grouped by heading."""

from pathlib import Path

from grader.util.text import escape_control_characters, truncate


class Summary:
    """Sections of entries, followed by `headline`."""

    def __init__(self) -> None:
        self.headline = ""
        self._sections: dict[str, list[tuple[str, str]]] = {}

    def add_entry(self, heading: str, subject: str, detail: str = "") -> None:
        """Add `subject`, with an optional `detail`, to the section `heading`."""
        self._sections.setdefault(heading, []).append((subject, detail))

    def render_text(self, max_entries: int | None = None, full_path: Path | None = None) -> str:
        """Render at most `max_entries` per section, referring to `full_path` for the rest."""
        lines = []
        for heading, entries in self._sections.items():
            lines.append(f"{heading} ({len(entries)}):")
            for subject, detail in entries[:max_entries]:
                line = " ".join((f"{subject}: {detail}" if detail else subject).split())
                lines.append("  " + (line if max_entries is None else truncate(line, 400)))
            if max_entries is not None and len(entries) > max_entries:
                lines.append(f"  ... and {len(entries) - max_entries} more, in {full_path}")
            lines.append("")
        return escape_control_characters("\n".join([*lines, self.headline]))
