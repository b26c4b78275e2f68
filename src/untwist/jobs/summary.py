"""A sample of which a few numbers are all that is known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from untwist.errors import MAX_UNITS, DataError, check_number, check_whole
from untwist.families import resolve
from untwist.families.discrete import Exposed
from untwist.jobs.texts import numbers
from untwist.mechanism import Model
from untwist.sample import Sample


def summaries(texts: Sequence[str], model: str, known: Mapping[str, float]) -> dict[str, tuple[Sample, Model]]:
    """By the label before each colon, or else by number. A lone one has the label ""."""
    found = {}
    for place, text in enumerate(texts, 1):
        label, _, rest = text.rpartition(":")
        if (label := label.strip() or str(place) * (len(texts) > 1)) in found:
            raise DataError(f"Two summaries are called {label!r}. Give each its own label.")
        found[label] = _summary(numbers(rest.split(","), "--summary"), model.strip().lower(), known)
    return found


def _summary(given: Mapping[str, float], model: str, known: Mapping[str, float]) -> tuple[Sample, Model]:
    if given.keys() == {"mean", "sd", "n"}:
        return Sample.from_summary(**given), resolve(model, known)  # type: ignore[arg-type]
    if given.keys() == {"successes", "trials"} and model in ("binomial", "bernoulli"):
        trials = check_whole(given["trials"], "trials", 1, MAX_UNITS)
        successes = check_whole(given["successes"], "successes", 0, trials)
        return Sample([1, 0], counts=[successes, trials - successes]), resolve("bernoulli", known)
    if given.keys() == {"events", "exposure"} and model == "poisson":
        events, exposure = check_whole(given["events"], "events", 0, MAX_UNITS), given["exposure"]
        return Sample([events]), Exposed().given({"exposure": check_number(exposure, "exposure", 0), **known})
    raise DataError(
        f"--summary has {', '.join(given)}, for {model}. Write mean=10.2,sd=1.1,n=6 for normal, "
        "successes=3,trials=20 for binomial, or events=11,exposure=800 for poisson."
    )
