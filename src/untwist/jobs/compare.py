"""Which family suits the data?"""

from __future__ import annotations

from dataclasses import dataclass

from untwist.comparison import compare
from untwist.display.analysis import Analysis
from untwist.files.options import Purpose, SampleOptions
from untwist.inference import infer
from untwist.jobs.choices import MODELS
from untwist.jobs.job import Input, Job
from untwist.options import Texts, option
from untwist.sample.lives import are_lives


@dataclass(frozen=True, kw_only=True)
class Compare(Job, SampleOptions):
    """Rank the families by how well they fit a sample.

    Examples
    --------
    >>> import io
    >>> Compare(model=["normal", "lognormal"]).run(io.StringIO("1.1\\n1.9\\n3.2\\n4.6\\n9.5\\n41.3\\n")).sentence
    'Of 2 models, lognormal fits best.'
    """

    asks = "Which distribution fits best?"
    heading = "Choice of a model"

    model: Texts = option(
        "A family to try. Repeat it for several. By default, every continuous one.",
        (),
        usual=True,
        choices=MODELS,
        label="Distributions",
    )

    def analyse(self, given: Input) -> Analysis:
        lives = any(are_lives(family=name) for name in self.model)
        sample = self.reader(given, Purpose(lives, ("status", "count"))).read()
        ranking = compare(sample, self.model)
        best = ranking.records[0]
        words = f"Of {len(ranking.records)} models, {best['model']} fits best{', but is rejected' * best['rejected']}."
        return Analysis(infer(sample, best["model"]), ranking, sample.notes, words=words)
