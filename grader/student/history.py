"""The cells that a kernel has executed, as a program."""

import re

from grader.model.submission import Program, SourceCell
from grader.submission.magics import MagicTranslator

_RESET = re.compile(r"^%reset( +-\S+)* *$", re.MULTILINE)


class History:
    """Translates each cell once, however often the kernel sends its history."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._cells: list[SourceCell] = []

    def update_program(self, texts: list[str]) -> Program:
        """Return the program of the cells `texts`, from the last `%reset` on."""
        if texts[: len(self._texts)] != self._texts:  # The history was cleared.
            self._texts, self._cells = [], []
        for index in range(len(self._texts), len(texts)):
            if _RESET.search(texts[index]):
                self._cells = []
            cell = MagicTranslator().translate_cell(SourceCell(f"In [{index}]", texts[index]))
            if cell.text:
                self._cells.append(cell)
        self._texts = texts
        return Program(list(self._cells), notebook=True)
