"""A job's questions: asked at a terminal, and elsewhere listed with their answers."""

from __future__ import annotations

import sys
from concurrent.futures import Executor

from untwist.errors import Answer, Question, flags
from untwist.jobs import Analysis, Job
from untwist.results.table import printable


def listed(question: Question) -> str:
    answers = (f"  If {each.words}, pass {flags(each.options)}" for each in question.answers)
    return "\n".join(map(printable, [question.doubt, *answers]))


def run_asking(job: Job, file: str | None, executor: Executor | None) -> tuple[Job, Analysis]:
    """With the job as the answers have left it."""
    first = job
    while True:
        try:
            analysis = job.run(file, executor)
        except Question as question:
            at_a_terminal = file != "-" and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
            if not (at_a_terminal and question.answers and (answer := _chosen(question))):
                raise
            job = job.answered(answer)
            continue
        if job is not first:
            print(f"\nThe same, with no questions:\n  {printable(job.command(file or ''))}\n", file=sys.stderr)
        return job, analysis


def _chosen(question: Question) -> Answer | None:
    """There is no default, so that Enter can't guess."""
    choices = {str(number): each for number, each in enumerate(question.answers, 1)}
    lines = [f"  {number}. {each.words[:1].upper()}{each.words[1:]}" for number, each in choices.items()]
    print(*map(printable, [question.doubt, *lines]), sep="\n", file=sys.stderr)
    while True:
        print("Which is it? Type its number, or q to stop: ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()) or line.strip().lower() == "q":
            return None
        if line.strip() in choices:
            return choices[line.strip()]
