"""From files or a DataFrame to a history."""

from dataclasses import replace

import numpy as np
import pandas as pd

from banditcore.history import History
from banditcore.history.exclusion import exclude_arms
from banditcore.history.metrics import Cap
from banditcore.history.provenance import Column, SkippedRows
from banditcore.history.selection import select_dates
from banditcore.logs import limits
from banditcore.logs.assembly.assemble import assemble
from banditcore.logs.cells.numbers import as_text
from banditcore.logs.joins.asking import asking_first
from banditcore.logs.joins.table import join_of
from banditcore.logs.limits import Allowance
from banditcore.logs.options import LogOptions, Question
from banditcore.logs.others.account import samples_of
from banditcore.logs.questions import with_all_open
from banditcore.logs.rows.passes import Progress
from banditcore.logs.tables.ignoring import file_sample
from banditcore.logs.tables.sources import Source, last_modified, open_tables
from banditcore.logs.tables.table import Table

_MAX_TEXT_LENGTH = 1000  # of a skipped row


class OpenLog:
    """A log to read under any options. It keeps the first rows of its latest opening, for show."""

    def __init__(self, source: Source, allowance: Allowance | None = None) -> None:
        self.source, self.allowance = source, allowance or Allowance(limits.ROWS)
        self.tables: list[Table] = []

    @property
    def columns(self) -> list[str]:
        return list(file_sample(self.tables[0]).columns) if self.tables else []

    def sampled_columns(self) -> list[Column]:
        """With no roles, for a log that is not read yet."""
        cells = file_sample(self.tables[0]).columns
        return [Column(name, "", samples=samples_of(each)) for name, each in cells.items()]

    def preview(self, columns: list[str], rows: int = 6) -> pd.DataFrame:
        """The first rows as text, indexed by line."""
        head = file_sample(self.tables[0]).head(rows)
        texts = {name: as_text(head.columns[name]).to_pylist() for name in columns}
        return pd.DataFrame(texts, index=pd.Index(head.lines, name="line"))

    def skipped_rows(self, skipped: SkippedRows) -> pd.DataFrame:
        """Those of the latest reading, each with its text, for which the files are read again."""
        texts = np.full(skipped.count, "", object)
        join = join_of(self.tables)
        tables = self.tables + (join.reward_tables if join else [])
        for number in np.unique(skipped.file_index):
            rows = skipped.file_index == number
            lines = skipped.lines[rows].tolist()
            found = tables[number].texts(set(lines))
            texts[rows] = [_printable(found.get(line, "")) for line in lines]
        return skipped.to_frame().assign(text=texts)

    def read(
        self, options: LogOptions, progress: Progress | None = None, growing: bool = False
    ) -> History:
        if options.cap:
            Cap.parse(options.cap)  # refused before a long read
        modified = last_modified(self.source)
        self.tables, notes = open_tables(self.source, self.allowance, options)
        if join := join_of(self.tables):
            options = join.options
        if options.among_buyers and not options.combine:  # a buyer's orders must not add up
            options = replace(options, combine="mean")
        with asking_first(join.questions if join else []):
            try:
                history = assemble(self.tables, options, self.allowance.rows, progress, growing)
            except Question as question:
                raise with_all_open(question, self.tables, options, assemble) from None
        notes += [note for table in self.tables for note in table.notes]
        stated = {name: value for name, value in vars(options).items() if _is_plain(value)}
        reading = replace(
            history.reading,
            notes=(*dict.fromkeys(notes), *history.reading.notes),
            join=join.summary if join else history.reading.join,
            stated=stated | history.reading.stated,  # a reduced log has those of its source
            modified=modified,
        )
        history = exclude_arms(replace(history, reading=reading), options.each("exclude_arm"))
        return select_dates(
            history, since=options.since, until=options.until, exclude=options.each("exclude")
        )


def _is_plain(value: object) -> bool:
    """Not None, and no uploaded file, which the history must not keep alive."""
    return isinstance(value, str | bool | int | float | list | tuple)


def _printable(text: str) -> str:
    text = text if len(text) <= _MAX_TEXT_LENGTH else text[: _MAX_TEXT_LENGTH - 1] + "…"
    return text.encode("utf-8", "replace").decode()
