"""What all jobs share."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from untwist.display.analysis import Analysis
from untwist.errors import DataError, answerable_by, arguments, flag
from untwist.families import FAMILIES
from untwist.files.column import Column
from untwist.files.options import Purpose, SampleOptions
from untwist.files.reading import Reader
from untwist.files.selection import selected
from untwist.files.sheet import Sheet
from untwist.files.source import Source
from untwist.jobs.texts import numbers
from untwist.options import Options, Texts, option
from untwist.results.interval import tail_of
from untwist.sample.lives import are_lives


class Task(NamedTuple):
    """Another question that a job answers."""

    asks: str
    options: Mapping[str, str | None]  # that a form then shows first, with any value. The first is needed
    takes_file: bool = True
    alone: bool = False  # the job's own usual options don't go with these


@dataclass
class Input:
    sheet: Sheet | None
    executor: Executor | None = None
    show: Callable[[Reader], object] = id  # is told at once what each column and row was taken for

    @property
    def columns(self) -> list[Column]:
        return self.sheet.columns if self.sheet else []


@dataclass(frozen=True, kw_only=True)
class Job(Options):
    """The options of a command, as keywords. Where a flag may be repeated, pass a list, or a dict for NAME=VALUE.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.jobs.Infer(model="weibull", known={"shape": 2}).command("fans.csv")
    'untwist infer fans.csv --model weibull --known shape=2'
    """

    asks: ClassVar[str]  # the user's question that it answers
    also_asks: ClassVar[tuple[Task, ...]] = ()
    heading: ClassVar[str] = "Confidence limits"
    file: ClassVar[Literal["needed", "optional", "none"]] = "needed"

    level: float = option("The confidence level.", 0.95, usual=True, label="Confidence")
    title: str | None = option("The title of the report.")

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    def run(self, source: Source | None = None, executor: Executor | None = None) -> Analysis:
        """Do the job.

        Parameters
        ----------
        source
            As for `read`, if the job takes a file.
        executor
            As in `infer`.

        Returns
        -------
        Analysis

        Raises
        ------
        Question
            If the file can be read in two ways. `answered` gives the job with one of its answers.

        Examples
        --------
        >>> import io, untwist as ut
        >>> job, text = ut.jobs.Infer(model="exponential"), "hours,result\\n12,Fail\\n30,Pass\\n"
        >>> try:
        ...     job.run(io.StringIO(text))
        ... except ut.Question as question:
        ...     job = job.answered(question.answers[1])
        >>> job.run(io.StringIO(text)).fit.sample.tally()
        '1 observed, 1 right-censored'
        """
        path = str(source) if isinstance(source, str | os.PathLike) else ""
        return self.on(Input(self.sheet_of(source), executor), path)

    def sheet_of(self, source: Source | Sheet | None) -> Sheet | None:
        if source is not None and self.file != "none":
            with answerable_by(self.declared()):
                return selected(source, self.reading(), self.columns_named())
        if source is not None or self.file == "needed":
            raise DataError(
                f"{self.name()} {'needs a file. Give one' if source is None else 'takes no file. Leave it out'}."
            )
        if self.file == "optional" and (unused := self.reading().changed()):
            raise DataError(f"{flag(min(unused))} is for a file, and there is none. Leave it out.")
        return None

    def columns_named(self) -> list[str]:
        named = (value for name, value in self.changed().items() if self.declared()[name].column)
        return [each for value in named for each in (value if isinstance(value, tuple) else [value])]

    def on(self, given: Input, path: str) -> Analysis:
        tail_of(self.level, getattr(self, "side", "both"))
        with answerable_by(self.declared()):
            found = self.analyse(given)
        name = Path(path).name
        title = self.title or f"{self.heading}: {'standard input' if path == '-' else name}".strip(": ")
        return replace(found, level=self.level, title=title, source=path, command=self.command(name))

    def analyse(self, given: Input) -> Analysis:
        raise NotImplementedError

    def reading(self, **changes: Any) -> SampleOptions:
        return SampleOptions(
            **{name: getattr(self, name) for name in SampleOptions.declared() if name in self.declared()} | changes
        )

    def reader(self, given: Input, purpose: Purpose, **changes: Any) -> Reader:
        assert given.sheet is not None
        given.show(reader := Reader(given.sheet, self.reading(**changes), purpose))
        return reader

    def command(self, path: str = "") -> str:
        """The command that does this job, and needs to ask nothing that has been answered.

        Parameters
        ----------
        path
            Of the file.

        Returns
        -------
        str

        Examples
        --------
        >>> import untwist as ut
        >>> ut.jobs.Bound(m=100).command()
        'untwist bound --m 100'
        """
        return shlex.join(["untwist", self.name(), *filter(None, [path]), *arguments(self.changed())])

    def python(self, path: str = "") -> str:
        """The program that does this job.

        Parameters
        ----------
        path
            Of the file.

        Returns
        -------
        str

        Examples
        --------
        >>> import untwist as ut
        >>> ut.jobs.Bound(m=100).python().splitlines()[2]
        'job = ut.jobs.Bound(m=100)'
        """
        options = (f"{name}={list(x) if isinstance(x, tuple) else x!r}" for name, x in self.changed().items())
        job = f"ut.jobs.{type(self).__name__}({', '.join(options)})"
        return f"import untwist as ut\n\njob = {job}\nprint(job.run({repr(path) if path else ''}))\n"

    def save(self, path: str | os.PathLike[str], source: str | os.PathLike[str] = "") -> None:
        """Keep the job as JSON, for `load` or ``untwist run``.

        Parameters
        ----------
        path
            It ends in .json.
        source
            The file on which it runs if no other is given.

        Examples
        --------
        >>> import pathlib, tempfile, untwist as ut
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ut.jobs.Bound(m=100).save(path := pathlib.Path(folder, "job.json"))
        ...     ut.jobs.load(path)[0].m
        100
        """
        from untwist.jobs import saved

        saved.save(self, str(path), str(source))


@dataclass(frozen=True, kw_only=True)
class Fitting(Job):
    side: Literal["both", "lower", "upper"] = option("The limit that you want.", "both", usual=True, label="Limits")
    known: Texts = option("A parameter that is known, as in shape=2.", (), label="Known parameters")
    draws: int = option("The size of the population, where it has to be simulated.", 9999)
    rng: int = option("The same number gives the same digits.", 0, label="Seed")

    def settings(self, given: Input) -> dict[str, Any]:
        return {
            "known": numbers(self.known, "--known"),
            "n_draws": self.draws,
            "rng": self.rng,
            "executor": given.executor,
        }


def purpose_of(model: str, clusters: str = "", **more: Any) -> Purpose:
    """The roles that a family has for columns. `clusters` is the job's option for them, which few families take."""
    name = model.strip().lower()
    family = FAMILIES.get(name)
    roles = ["count", *["status"] * (name != "bernoulli"), *[clusters] * (name in ("normal", "lognormal"))]
    size = getattr(family, "size", "") if family and family.law.discrete else None
    return Purpose(are_lives(family=name), roles, size, **more)
