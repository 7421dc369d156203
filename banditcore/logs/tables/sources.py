"""From what the user names (files, folders, frames) to the tables that make one log."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from banditcore.errors import InputError
from banditcore.logs import names
from banditcore.logs.cells.ids import natural
from banditcore.logs.formats import open_file
from banditcore.logs.formats.columnar import ArrowTable, FrameTable
from banditcore.logs.joins.columns import (
    has_arm,
    has_labels,
    has_measure,
    has_only_costs,
    key_choices,
    split_by_kind,
)
from banditcore.logs.joins.events import about_rewards
from banditcore.logs.joins.one_log import split_by_event
from banditcore.logs.joins.table import joined
from banditcore.logs.limits import Allowance
from banditcore.logs.options import Answers, LogOptions, Question
from banditcore.logs.tables.containers import (
    files_in_archive,
    files_in_folder,
    passed_over,
    refuse_part_of_a_table,
    with_partition_keys,
)
from banditcore.logs.tables.files import LogFile
from banditcore.logs.tables.ignoring import ignoring
from banditcore.logs.tables.journals import sources_with_journals
from banditcore.logs.tables.json_cells import with_json_fields
from banditcore.logs.tables.side_files import copies, may_be_a_part, side_tables
from banditcore.logs.tables.table import EmptyFile, NotALog, Table
from banditcore.logs.typed import plain_rows
from banditcore.text.options import Message, Option


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


OneSource: TypeAlias = str | os.PathLike[str] | IO[bytes] | pd.DataFrame | ArrowStream
Source: TypeAlias = OneSource | Sequence[OneSource]

_EVERY_TITLE = "*"  # which no sheet can be called
_FEW_ROWS = 20
_DATE_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:[T_ -]?(\d\d)[-_.:]?(\d\d)(?:[-_.:]?(\d\d))?)?(?!\d)"
)


def open_tables(
    source: Source, allowance: Allowance, options: LogOptions
) -> tuple[list[Table], list[str]]:
    """The tables, oldest first as far as their names tell, and notes on the files passed over."""
    named = (
        one for one in _each(source) + _each(options.join) if isinstance(one, str | os.PathLike)
    )
    if twice := [
        path for path, count in Counter(map(os.path.realpath, named)).items() if count > 1
    ]:
        raise InputError(f"{twice[0]} is named twice, so its rows would count twice.")
    notes: list[str] = []
    source = sources_with_journals(_each(source))
    try:
        tables = _Opener(allowance.rows, options, notes).tables(source)
    except Question:
        if options.join is not None or not (apart := _rewards_apart(source, allowance, options)):
            raise
        return open_tables(apart[0], allowance, replace(options, join=apart[1]))
    rewards: list[Table] = []
    for_rewards = replace(options, encoding=options.join_encoding or options.encoding)
    if options.join is not None:
        try:
            rewards = _Opener(allowance.rows, for_rewards, notes, tables[0]).tables(options.join)
        except Question as question:
            raise about_rewards(question) from None
    elif pair := split_by_kind(tables, options):
        places = [tables.index(table) for table in pair[1]]
        if options.join_encoding:
            tables = _Opener(allowance.rows, for_rewards, []).tables(source)
        tables, rewards = pair[0], [tables[place] for place in places]
    elif halves := split_by_event(_oldest_first(tables), options):
        tables, rewards, options = halves
    elif options.on or options.window:
        raise InputError(
            Message(Option("on" if options.on else "window"), " needs a second log, of rewards. ")
            + Message("Name it with ", Option("join"), ".")
        )
    tables, rewards = ignoring(options, _oldest_first(tables), rewards)
    return joined(tables, rewards, options, allowance) if rewards else tables, notes


def _rewards_apart(
    source: Source, allowance: Allowance, options: LogOptions
) -> tuple[list[Any], list[Any]] | None:
    """Where the files that open are plainly decisions, those in another encoding are rewards."""
    decisions, rewards = [], []
    for one in _each(source):
        try:
            tables = _Opener(allowance.rows, options, []).tables(one)
        except Question as question:
            if about_rewards(question) is question:
                return None
            rewards.append(one)
            continue
        if not all(has_arm(each, options) and not has_measure(each, options) for each in tables):
            return None
        decisions.append(one)
    return (decisions, rewards) if decisions else None


def _each(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


class _Opener:
    """With `decisions`, it looks for their rewards rather than for a whole log."""

    def __init__(
        self,
        row_limit: float,
        options: LogOptions,
        notes: list[str],
        decisions: Table | None = None,
    ) -> None:
        self.row_limit, self.options, self.notes = row_limit, options, notes
        self.decisions = decisions
        self.empty: list[str] = []

    def tables(self, source: object) -> list[Table]:
        tables = []
        for table in (table for one in _each(source) for table in self._of_source(one)):
            if _has_rows(table) or table.columns == []:
                tables.append(table)
            else:
                self.empty.append(f"{table.name} has column names but no rows.")
        if not tables:
            raise NotALog(f"{' '.join(self.empty) or 'No file was given.'}")
        self.notes += self.empty
        if len(tables) < 2 or self.options.overlap == "add" or self.options.file_arms:
            return tables
        # Dated snapshots of a bandit that stood still are equal, and are no copies.
        copied = {
            copy: original
            for copy, original in copies(tables).items()
            if len({date_in_name(each.name) for each in (copy, original)} - {None}) < 2
        }
        self.notes += [
            f"{copy.name} is a copy of {original.name}, and was passed over."
            for copy, original in copied.items()
        ]
        return [table for table in tables if table not in copied]

    def _of_source(self, source: Any) -> Iterator[Table]:
        if isinstance(source, pd.DataFrame):
            yield FrameTable(source)
        elif hasattr(source, "__arrow_c_stream__"):
            yield ArrowTable(source, self.row_limit)
        else:
            yield from self._of_files(source)

    def _of_files(self, source: Any) -> list[Table]:
        is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112
        if is_folder:
            container = Path(source).resolve().name
            files = files_in_folder(Path(source), self.row_limit, self.options.encoding, self.notes)
        else:
            files = [LogFile.of(source, self.row_limit, self.options.encoding)]
            container = files[0].name
            if isinstance(source, str | os.PathLike) and Path(source).suffix == ".parquet":
                refuse_part_of_a_table(Path(source))
        tables: list[Table] = []
        refused: dict[str, InputError] = {}
        for file in (each for outer in files for each in files_in_archive(outer, self.notes)):
            try:
                tables += [with_partition_keys(table, file.name) for table in self._of_file(file)]
            except EmptyFile as error:
                self.empty.append(str(error))
            except InputError as error:
                refused[file.name] = error
        for name, refusal in refused.items():
            if not tables or may_be_a_part(name, refusal, tables):
                raise refusal
        sides = side_tables(tables, self.options)
        sides = [table for table in sides if not table.name.startswith(f"{container} [")]
        self.notes += [
            passed_over(name, container) for name in (*refused, *(t.name for t in sides))
        ]
        return [table for table in tables if table not in sides]

    def _of_file(self, file: LogFile) -> list[Table]:
        tables, option = open_file(file, self.options.each("sheet"))
        if not tables:
            raise EmptyFile(f"{file.name} is empty.")
        drops_footer = self.options.totals_row != ""
        tables = {
            title: with_json_fields(plain_rows(table, drops_footer))
            for title, table in tables.items()
        }
        if not option:
            return list(tables.values())
        titles = self._titles(tables, option, file.name)
        if others := [
            title for title in tables if title not in titles and _has_rows(tables[title])
        ]:
            self.notes.append(f"Of {file.name}, only {_listed(titles)} of its {option}s was read.")
        if len(titles) > 1 or (others and self.decisions):
            for title in titles:
                tables[title].name = f"{file.name} [{title}]"
        return [tables[title] for title in titles]

    def _titles(self, tables: dict[str, Table], option: str, file: str) -> list[str]:
        """The sheets of a workbook, or the tables of a database, that hold the log."""
        filled = {title: table for title, table in tables.items() if _has_rows(table)} or tables
        if self.decisions:
            return self._titles_of_rewards(filled, self.decisions, file)
        named = self.options.each(option)
        if named and _EVERY_TITLE not in named:
            for title in named:
                if title not in tables:
                    listing = _listed(list(tables))
                    raise InputError(f"{file} has no {option} “{title}”. It has {listing}.")
            return named
        titles = self._likeliest(filled)
        # A sheet of notes shares no heading with the sheets that are arms or parts.
        uses = Counter(names.plain(name) for title in titles for name in filled[title].columns)
        alike = [t for t in titles if any(uses[names.plain(n)] > 1 for n in filled[t].columns)]
        parts = alike if len(alike) > 1 else titles
        if self.options.file_arms or named:
            return parts
        if len(titles) == 1:
            return titles
        if split_by_kind([filled[title] for title in titles], self.options):
            return titles
        longest_first = sorted(titles, key=lambda title: -len(filled[title].sample.lines))
        answers: Answers = {title: {option: title} for title in longest_first}
        if not any(has_arm(filled[title], self.options) for title in titles):
            each_an_arm: Answers = {f"each {option} is an arm": {"file_arms": True}}
            is_likelier = all(has_measure(filled[title], self.options) for title in titles)
            answers = each_an_arm | answers if is_likelier else answers | each_an_arm
        for header in dict.fromkeys(tuple(filled[title].columns) for title in titles):
            same = [title for title in titles if tuple(filled[title].columns) == header]
            if same == titles:
                answers["all of them, as parts of one log"] = {option: _EVERY_TITLE}
            elif len(same) > 1:
                answers[f"{_listed(same)}, as parts of one log"] = {option: same}
                if not any(has_arm(filled[title], self.options) for title in same):
                    as_arms = {option: same, "file_arms": True}
                    answers = {f"{_listed(same)} are each an arm": as_arms} | answers
        raise Question(f"Which {option} of {file} holds the log?", answers)

    def _likeliest(self, tables: dict[str, Table]) -> list[str]:
        arms = [title for title, table in tables.items() if has_arm(table, self.options)]
        measures = [title for title, table in tables.items() if has_measure(table, self.options)]
        if logs := [title for title in arms if title in measures]:
            rewards = [
                title
                for title in measures
                if title not in arms and key_choices(tables[logs[0]], tables[title])
            ]
            is_pair = len(logs) == len(rewards) == 1 and self.options.join is None
            return (
                logs + rewards
                if is_pair and has_only_costs(tables[logs[0]], self.options)
                else logs
            )
        wide = [title for title, table in tables.items() if len(table.columns) > 1]
        if self.options.join is not None:
            return arms or wide or list(tables)
        pairs = [
            [one, other]
            for one in arms or [title for title in wide if has_labels(tables[title])]
            for other in wide
            if other not in (one, *arms) and key_choices(tables[one], tables[other])
        ]
        pairs = [pair for pair in pairs if pair[1] in measures] or pairs
        # A table of the arms' names is far shorter than that of the decisions.
        sizes = {title: len(table.sample.lines) for title, table in tables.items()}
        pairs = [pair for pair in pairs if min(map(sizes.__getitem__, pair)) > _FEW_ROWS] or pairs
        if len(pairs) == 1:
            return pairs[0]
        return measures if len(measures) > 1 and not arms else wide or list(tables)

    def _titles_of_rewards(
        self, tables: dict[str, Table], decisions: Table, file: str
    ) -> list[str]:
        titles = [
            title
            for title, table in tables.items()
            if table.columns != decisions.columns
            and (self.options.on or key_choices(decisions, table))
        ]
        titles = [title for title in titles if has_measure(tables[title], self.options)] or titles
        if len(tables) > 1 and len(titles) != 1:
            raise InputError(
                f"It is not clear which of {_listed(list(tables))} in {file} holds the rewards. "
                "Save them as a file of their own."
            )
        return titles or list(tables)


def _has_rows(table: Table) -> bool:
    return bool(len(table.sample.lines) or table.sample.bad)


def _listed(titles: list[str]) -> str:
    return ", ".join(f"“{title}”" for title in titles[:20]) + (", …" if len(titles) > 20 else "")


def date_in_name(name: str) -> np.datetime64 | None:
    if found := _DATE_IN_NAME.search(name):
        with suppress(ValueError):
            return np.datetime64("{}-{}-{}T{}:{}:{}".format(*found.groups("00")), "us")
    return None


def _oldest_first(tables: list[Table]) -> list[Table]:
    stems = [re.sub(r"\.(gz|zst)$", "", table.name) for table in tables]
    rotated = [re.fullmatch(r"(.*?)(?:\.(\d{1,3}))?", stem, re.DOTALL) for stem in stems]
    dates = [date_in_name(stem) for stem in stems]
    keys: list[Any]
    if sum(date is None for date in dates) <= min(1, len(dates) - 1):
        keys = [(date is None, str(date)) for date in dates]  # the undated one is the live file
    elif len({found[1] for found in rotated if found}) == 1:
        keys = [-int(found[2] or -1) for found in rotated if found]  # log.2, log.1, log
    elif len({re.sub(r"\d+", "#", stem) for stem in stems}) == 1:
        keys = [natural(stem) for stem in stems]
    else:
        return tables
    return [tables[place] for place in sorted(range(len(tables)), key=keys.__getitem__)]


def file_statuses(source: Any) -> list[os.stat_result]:
    """Of each file on disk that the source stands for: a folder's too, and a database's journal."""
    statuses = []
    for path in (Path(one) for one in _each(source) if isinstance(one, str | os.PathLike)):
        for each in sorted(path.rglob("*")) if path.is_dir() else (path, f"{path.resolve()}-wal"):
            with suppress(OSError):
                statuses.append(Path(each).stat())
    return statuses


def last_modified(source: Any) -> np.datetime64 | None:
    times = [status.st_mtime_ns // 1000 for status in file_statuses(source)]
    return np.datetime64(max(times), "us") if times else None
