"""`compare`: candidate families, ranked."""

from __future__ import annotations

from collections.abc import Sequence

from untwist.arrays import quiet
from untwist.errors import DataError, Question
from untwist.families import FAMILIES
from untwist.inference import infer
from untwist.mechanism.mechanism import ModelLike
from untwist.results.table import Record, Table
from untwist.sample import Sample
from untwist.sample.sample import ColumnLike


@quiet
def compare(data: ColumnLike | Sample, models: Sequence[ModelLike] | None = None, *, rng: int | None = 0) -> Table:
    """Rank models by AICc (Hurvich and Tsai, 1989, Biometrika 76, 297–307), each with its fit check.

    A difference of less than about 2 in AICc doesn't tell two models apart.

    Parameters
    ----------
    data, rng
        As in `infer`.
    models
        The candidates, each as in `infer`. By default, every continuous family.

    Returns
    -------
    Table
        Best first. Each record has `model`, `aicc`, and the `p_value` and `rejected` of `Fit.check`.

    Examples
    --------
    >>> import untwist as ut
    >>> ut.compare([1.1, 1.9, 3.2, 4.6, 9.5, 41.3], ["normal", "lognormal"]).to_records()[0]["model"]
    'lognormal'
    """
    sample = data if isinstance(data, Sample) else Sample(data)
    if sample.labels or sample.summarised:
        raise DataError("compare takes plain values. Leave out any batches or modes, or compare within one.")
    candidates = [name for name, family in FAMILIES.items() if family.parameters and not family.law.discrete]
    records: list[Record] = []
    notes, discrete, fits = [], set(), []
    for model in [models] if isinstance(models, str) else models or candidates:
        try:
            fits.append(infer(sample, model, rng=rng))
        except Question:
            raise
        except DataError as error:
            notes.append(_left_out(getattr(model, "name", model), error))
    # A density and the chance of an interval can't be compared, so rounding counts for all or for none.
    gauge = next((fit.sample.gauge for fit in fits if fit.sample.gauge), None)
    for fit in fits:
        try:
            if gauge and not fit.model.law.discrete:
                fit = fit.refitted(sample.revised(resolution=gauge.step), fit.settings)
            test, likelihood, size = fit.check(), fit.population.problem.likelihood, len(fit.model.free)
            assert likelihood is not None
            if sample.n <= size + 1:
                raise DataError(
                    f"{sample.n} values are too few to rank a model with {size} parameters. Add observations."
                )
            height = float(likelihood.at(fit.model.columns(fit.mle))[0])
        except DataError as error:
            notes.append(_left_out(fit.model.name, error))
            continue
        discrete.add(fit.model.law.discrete)
        aicc = -2 * height + 2 * size + 2 * size * (size + 1) / (sample.n - size - 1)
        records.append({"model": fit.model.name, "aicc": aicc, "p_value": test.p_value, "rejected": test.rejected})
    if not records:
        raise DataError(f"No model could be fitted. {notes[0]}")
    if len(discrete) > 1:
        raise DataError("Likelihoods of discrete and continuous models can't be compared. List models of one kind.")
    records.sort(key=lambda record: record["aicc"])
    cells = [
        [
            each["model"],
            f"{each['aicc']:.1f}",
            f"{each['aicc'] - records[0]['aicc']:.1f}",
            f"{each['p_value']:.3f}",
            "rejected" * each["rejected"],
        ]
        for each in records
    ]
    notes.insert(
        0, "Models within about 2 of the best fit equally well. Choose among them by what you know of the process."
    )
    return Table(
        [f"Sample: {sample}" + f"; {gauge}" * bool(gauge)],
        ["model", "AICc", "above best", "p of fit", "verdict"],
        cells,
        notes,
        records,
    )


def _left_out(model: object, error: DataError) -> str:
    """With the reason alone. Its remedy is for a fit of that model."""
    return f"Left out {model}: {str(error).partition('. ')[0].rstrip('.')}."
