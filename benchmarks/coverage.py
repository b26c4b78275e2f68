"""Measure how often limits miss, write the tables of docs/coverage-tables.md, and fail if a promise is broken."""

import argparse
import os
import re
import sys
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each worker has a core to itself

import irregular
import numpy as np
import plateau
import separation
import width
from pages import markdown, replace_section
from scipy import stats
from studies import AT_RANDOM, SECTIONS, STEPS, TRUTHS, by_clock, rounded_to

import untwist as ut
from untwist.families import resolve
from untwist.mechanism.model import Source
from untwist.sample.design import Stated

RIVAL_REPLICATIONS = 1000
CHANCE = 2e-4  # of each side of a binomial bound: with some 700 rates, a false alarm comes in about one run of five


def allowed(low, high, count):
    """A range of true rates, widened by the binomial error of so many replications."""
    return stats.binom.ppf(CHANCE, count, low) / count if low else 0, stats.binom.isf(CHANCE, count, high) / count


def bounds(study, record, count, quick):
    rate = (1 - study.level) / (1 if record["missed"] is not None else 2)
    if record["guarantee"] != "approximate":
        low, high = allowed(rate, rate, count)
        return low * (record["guarantee"] == "exact"), high
    if record["quantity"].startswith(("next", "tolerance")):
        return allowed(0, rate, count)
    return allowed(*study.target, count) if quick else study.target


def rates(record):
    return [record[key] for key in ("above", "below", "missed") if record[key] is not None]


def shown(record):
    return "/".join(f"{100 * rate:.1f}" for rate in rates(record))


def trials(studies, executor, quick):
    """For each study: its number of replications, our records with whether each held, and the rivals' records."""
    for study in studies:
        count = min(200, study.replications // 20) if quick else study.replications
        seed = zlib.crc32(f"{study.model} {study.design}".encode())
        run = partial(study.run, level=study.level, rng=seed, executor=executor, progress=False)
        ours = run(replications=count, rivals=False).records
        for record in ours:
            low, high = bounds(study, record, max(count - record["failures"], 1), quick)
            # Infinite limits never miss, and nor does a refusal.
            bounded = record["width"] != np.inf or study.may_be_open in (True, record["quantity"])
            answered = record["failures"] <= count / 4 and bounded
            record["held"] = answered and all(low <= rate <= high for rate in rates(record))
        theirs = run(replications=RIVAL_REPLICATIONS, rivals=study.rivals).records if study.rivals and not quick else []
        for (method, quantity), (above, below) in study.peers(executor).items() if study.peers and not quick else ():
            theirs.append({"method": method, "quantity": quantity, "above": above, "below": below, "missed": None})
        yield study, count, ours, theirs


def verdict(result, held):
    return f"**{result}{'' if held else ' (outside the target)'}**"


def measure(studies, executor, quick):
    results, rows, broken = list(trials(studies, executor, quick)), [], 0
    rivals = list(
        dict.fromkeys(each["method"] for *_, beside in results for each in beside if each["method"] != "untwist")
    )
    for study, count, ours, beside in results:
        for record in ours:
            broken += not record["held"]
            theirs = {each["method"]: shown(each) for each in beside if each["quantity"] == record["quantity"]}
            rows.append([study.model, study.design, record["quantity"], record["guarantee"]])
            rows[-1] += [verdict(shown(record), record["held"]), *(theirs.get(name, "") for name in rivals)]
            rows[-1] += [f"{record['failures']} of {count:,}"]
            print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Model", "Design", "Quantity", "Guarantee", "untwist", *rivals, "Not analysed"], rows), broken


def measure_labels(studies, executor, quick):
    """One row for each design. A result that isn't labelled, or a sample that is refused, breaks it too."""
    rows, broken = [], 0
    for study, _, ours, _ in trials(studies, executor, quick):
        cells = defaultdict(list)
        for record in ours:
            held = record["held"] and record["guarantee"] != "approximate" and not record["failures"]
            broken += not held
            cells[record["guarantee"]].append(f"{record['quantity']} {verdict(shown(record), held)}")
        for guarantee, results in cells.items():
            rows.append([study.model, study.design, guarantee, ", ".join(results)])
            print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Model", "Design", "Guarantee", "Misses"], rows), broken


def rejects(model, design, seed):
    mechanism, rng = resolve(model), np.random.default_rng(seed)
    try:
        sample = design.recorded(Source(mechanism, mechanism.columns(TRUTHS[model])), rng, 1).sample(0)
        return ut.infer(sample, model, n_draws=999, rng=int(rng.integers(2**62))).check(99).rejected
    except ut.DataError:
        return np.nan


def measure_fit_check(executor, quick):
    count, rows, broken = 200 if quick else 4000, [], 0
    stopped = "stopped at failure 10", 20, {"stop_at_failure": 10}
    designs = [
        ("weibull", ("complete", 10, {})),
        ("weibull", AT_RANDOM),
        ("weibull", stopped),
        ("weibull", by_clock("weibull", 0.5)),
    ]
    designs += [("gamma", ("complete", 20, {})), ("gev", ("complete", 30, {}))]
    designs += [
        (model, rounded_to(model, step, n)) for model in ("normal", "weibull") for step in STEPS for n in (30, 100)
    ]
    for number, (model, (words, n, options)) in list(enumerate(designs))[:: 5 if quick else 1]:
        seeds = [(number, index) for index in range(count)]
        outcomes = np.array(
            list(executor.map(partial(rejects, model, Stated(n, **options)), seeds, chunksize=50)), dtype=float
        )
        low, high = allowed(0.05, 0.05, np.isfinite(outcomes).sum())
        if "resolution" in options:  # with three or four cells, the statistic takes few values
            low, high = 0, 0.07 if not quick else high
        held = low <= np.nanmean(outcomes) <= high
        broken += not held
        result = verdict(f"{100 * np.nanmean(outcomes):.1f}", held)
        rows.append([model, f"n = {n}, {words}", result, f"{np.isnan(outcomes).sum()} of {count:,}"])
        print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Model", "Design", "Rejected, %", "Not analysed"], rows), broken


def measure_plateau(executor, quick):
    count = 10 if quick else 1000
    trials = [
        each
        for each in executor.map(plateau.trial, range(irregular.FIRST, irregular.FIRST + count), chunksize=5)
        if each is not None
    ]
    ours, missed, far_out = np.array(trials).swapaxes(0, 1)
    ours, theirs = ours == 1, far_out < 0.05
    # r* and the profile t are two approximations, so they may disagree where the p-value is all but 0.05.
    rows, broken = [], count - len(trials) + int(((far_out < 0.045) & ~ours).sum())
    for i, name in enumerate([*plateau.TRUTH, "sigma"]):
        shares = (100 * each[:, i].mean(axis=0) for each in (missed, ~ours, ~theirs, theirs & ~ours))
        rows.append([name, *("/".join(f"{share:.1f}" for share in pair) for pair in shares)])
        rows[-1] += [f"{count - len(trials)} of {count:,}"]
        print(*rows[-1], sep=" | ", flush=True)
    return markdown(
        ["Parameter", "Misses", "Open, %", "Open by the profile t", "Open by ours alone", "Refused"], rows
    ), broken


def measure_width(executor, quick):
    count, rows, broken = 4 if quick else 200, [], 0
    for index, contest in enumerate(width.contests()):
        ours, theirs = np.median(list(executor.map(partial(width.widths, index), range(count), chunksize=4)), axis=0)
        held = ours / theirs <= contest.most * (2 if quick else 1)
        broken += not held
        design = "n = {}, {} = {}".format(contest.n, *list(contest.truth.items())[-1])
        rows.append([resolve(contest.model, contest.known).name, design, contest.quantity, contest.rival])
        rows[-1] += [verdict(f"{ours / theirs:.2f}", held), f"{contest.most}"]
        print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Model", "Design", "Quantity", "Against", "Ratio", "At most"], rows), broken


def measure_separation(executor, quick):
    rows, broken = [], 0
    for design, (_, _, slopes, count) in separation.DESIGNS.items():
        drawn = {slope: separation.samples(design, slope, 4 if quick else count) for slope in slopes}
        distinct = list({y for each in drawn.values() for y in each})
        found = dict(
            zip(distinct, executor.map(partial(separation.limits, design), distinct, chunksize=4), strict=True)
        )
        for slope, each in drawn.items():
            table, cells = np.array([found[y] for y in each]), []
            refused, table = np.isnan(table[:, 0]).sum(), table[~np.isnan(table[:, 0])]
            for truth, (low, high) in ((slope, table.T[:2]), (separation.LD50, table.T[2:4])):
                tails = np.mean([low > truth, high < truth], axis=1)
                held = tails.max() <= (allowed(0, 0.04, len(each))[1] if quick else 0.04) and refused <= len(each) / 100
                broken += not held
                cells.append(verdict("{:.1f}/{:.1f}".format(*100 * tails), held))
            unbounded = np.isinf(table[:, :2]).all(axis=1).mean()
            shares = (f"{100 * share:.1f}" for share in (table[:, 4].mean(), unbounded))
            rows.append([design, slope, *cells, *shares, f"{refused} of {len(each):,}"])
            print(*rows[-1], sep=" | ", flush=True)
    columns = ["Design", "True slope", "Slope", "LD50", "Separated, %", "Slope open on both sides, %", "Refused"]
    return markdown(columns, rows), broken


def measure_irregular(executor, quick):
    count, rows, broken = 10 if quick else 2000, [], 0
    for design in irregular.DESIGNS:
        outcomes = list(executor.map(partial(irregular.trial, design), range(count), chunksize=5))
        for name in dict.fromkeys(name for each in outcomes for name in each):
            answered = [each[name] for each in outcomes if name in each]
            *tails, unbounded = np.mean(answered, axis=0)
            held = max(tails) <= (allowed(0, 0.035, count)[1] if quick else 0.035)
            held &= len(answered) >= 0.75 * count and unbounded < 0.75
            broken += not held
            rows.append([design, name, verdict("/".join(f"{100 * tail:.1f}" for tail in tails), held)])
            rows[-1] += [f"{100 * unbounded:.1f}", f"{100 * (1 - len(answered) / count):.1f}"]
            print(*rows[-1], sep=" | ", flush=True)
    return markdown(["Design", "Quantity", "Misses, %", "Open on both sides, %", "Refused, %"], rows), broken


OTHER_SECTIONS = {
    "irregular": measure_irregular,
    "separation": measure_separation,
    "width": measure_width,
    "fit-check": measure_fit_check,
    "plateau": measure_plateau,
}


def one_of_each_kind(studies):
    """Each model once, and each way of collecting data once."""
    by_model = {study.model: study for study in studies[::-1]}
    by_design = {re.sub(r"[-.\d]", "", study.design): study for study in studies[::-1]}
    return [study for study in studies if study in (*by_model.values(), *by_design.values())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join([*SECTIONS, *OTHER_SECTIONS])}")
    parser.add_argument(
        "--quick", action="store_true", help="one design of each kind, up to 200 times each, and write nothing"
    )
    options, broken = parser.parse_args(), 0
    with ProcessPoolExecutor() as executor:
        for name in options.sections or [*SECTIONS, *OTHER_SECTIONS]:
            if name in OTHER_SECTIONS:
                table, failed = OTHER_SECTIONS[name](executor, options.quick)
            else:
                studies, tabulate = list(SECTIONS[name]()), measure_labels if name == "labels" else measure
                table, failed = tabulate(
                    one_of_each_kind(studies) if options.quick else studies, executor, options.quick
                )
            broken += failed
            if not options.quick:
                replace_section("coverage.md" if name == "irregular" else "coverage-tables.md", name, table)
    print(f"{broken} rows are outside their targets")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
