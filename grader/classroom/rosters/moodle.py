"""The columns and cells of Moodle's grading worksheet, which are in the user's language."""

import re
from datetime import datetime

lazy import dateparser

from grader.classroom.sheets.sheet import Row, Sheet, normalize_title
from grader.classroom.sheets.values import parse_time, try_parse
from grader.errors import GraderError

_SUBMITTED = "last_modified_(submission)"
_NO_SUBMISSION = ("no submission", "keine abgabe", "pas de travail remis", "sin entrega")

# By normalized English title: German, French, Spanish, Portuguese, Italian and Dutch.
_TRANSLATIONS = {
    "full_name": "Vollständiger Name|Nom complet|Nombre completo|Nome completo|Volledige naam",
    "status": "Statut|Estado|Estatus|Stato",
    "group": "Gruppe|Groupe|Grupo|Gruppo|Groep",
    "grade": "Bewertung|Note|Calificación|Nota|Valutazione|Cijfer",
    "due_date": "Fälligkeitsdatum|Abgabetermin|Date de remise|Date d'échéance|Fecha de entrega"
    "|Date d\N{RIGHT SINGLE QUOTATION MARK}échéance"
    "|Data de entrega|Termine consegne|Uiterste inleverdatum",
    "id_number": "ID-Nummer|Matrikelnummer|Numéro d'identification|Número de ID",
    "username": "Anmeldename|Nom d'utilisateur|Nombre de usuario",
}
_ENGLISH_TITLES = {
    normalize_title(title): english
    for english, titles in _TRANSLATIONS.items()
    for title in titles.split("|")
}
KNOWN_COLUMNS = ("identifier", "status", *_ENGLISH_TITLES)

_IDENTIFIER = re.compile(r"(\D+)\d+")  # "Participant 123"
_TIME = re.compile(r".*\d{4}.*\d[:h.]\d\d.*")
_DRAFT = re.compile(r"[^(]+\(\D+\)")  # "Draft (not submitted)". No other status has parentheses.


def has_identifiers(sheet: Sheet) -> bool:
    """Return whether each row of `sheet` starts with one prefix and a participant number."""
    prefixes = {match and match[1] for match in (_IDENTIFIER.fullmatch(r[0]) for r in sheet.rows)}
    return len(prefixes) == 1 and None not in prefixes


def is_translated_worksheet(sheet: Sheet) -> bool:
    """Return whether `sheet` is a worksheet in a language other than English."""
    translated = set(map(_ENGLISH_TITLES.get, sheet.columns))
    has_titles = {"full_name", "grade"} <= translated or _find_submitted_column(sheet) is not None
    return has_titles and "identifier" not in sheet.columns and has_identifiers(sheet)


def translate_columns(sheet: Sheet) -> None:
    """Replace the translated names in `sheet.columns` by the English ones."""
    submitted_index = _find_submitted_column(sheet)
    columns = ["identifier", *(_ENGLISH_TITLES.get(c, c) for c in sheet.columns[1:])]
    if submitted_index is not None:
        columns[submitted_index] = _SUBMITTED
    if "full_name" not in columns and "status" in columns[2:]:
        columns[1] = "full_name"
    identity_indexes = range(2, columns.index("status") if "status" in columns else len(columns))
    for index in identity_indexes:
        if "email" not in columns and all("@" in row[index] for row in sheet.rows):
            columns[index] = "email"
    sheet.columns = columns


def require_known_columns(sheet: Sheet) -> None:
    """Raise GraderError if `sheet` may have statuses or due dates under an unknown title."""
    if _SUBMITTED not in sheet.columns or "identifier" in map(normalize_title, sheet.titles):
        return
    unknown = [
        index
        for index in range(sheet.columns.index(_SUBMITTED))
        if "due_date" not in sheet.columns and any(_TIME.fullmatch(r[index]) for r in sheet.rows)
        if sheet.columns[index] != "status"
    ]
    if unknown or not {"status", "grade"} <= set(sheet.columns):
        raise GraderError(
            f"{sheet.path} is a Moodle worksheet with titles that the grader does not know. Switch "
            "Moodle to English for the download, or rename its columns Status, Grade, Group and "
            "Due date."
        )


def has_times(sheet: Sheet) -> bool:
    """Return whether `sheet` has the column of submission times."""
    return _SUBMITTED in sheet.columns


def is_draft(row: Row) -> bool:
    """Return whether the submission in `row` was uploaded but not submitted."""
    return bool(_DRAFT.fullmatch(_split_status(row)[0]))


def parse_submitted(row: Row) -> datetime | None:
    """Return the submission time in `row`. Some versions also show one where nothing was sent."""
    is_empty = _split_status(row)[0].casefold() in _NO_SUBMISSION
    return None if is_empty else _parse_cell_time(row, row[_SUBMITTED])


def parse_due(row: Row) -> datetime | None:
    """Return the later of the due date in `row` and the extension in its status."""
    extensions = [part for part in _split_status(row) if _TIME.fullmatch(part)]
    texts = [re.sub(r"^\D*(:|\baté\b)", "", part).strip() for part in extensions]
    times = [_parse_cell_time(row, text) for text in [row["due_date"], *texts]]
    return max(filter(None, times), default=None)


def _parse_cell_time(row: Row, text: str) -> datetime | None:
    """Parse `text` from `row` as a time in any language. Moodle writes "-" for no time."""
    if text in ("", "-"):
        return None
    if (parsed := try_parse(parse_time, text)) is None and re.search(r"[^\W\d_]{3}|年", text):
        parsed = dateparser.parse(
            text, settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
        )
    try:
        return parsed if parsed and _TIME.fullmatch(text) else parse_time(text)
    except ValueError as error:
        raise row.make_error(f"{text[:80]!r} {error}.") from None


def _split_status(row: Row) -> list[str]:
    return [part.strip() for part in re.split(r" - |\n", row["status"])]


def _find_submitted_column(sheet: Sheet) -> int | None:
    """Find the first of "Last modified (submission)" and "Last modified (grade)"."""
    matches = (re.fullmatch(r"(.+)\(\D+\)", title) for title in sheet.titles)
    prefixes = [match and match[1] for match in matches]
    return next((i for i, text in enumerate(prefixes) if text and prefixes.count(text) == 2), None)
