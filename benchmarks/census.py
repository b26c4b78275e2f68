"""Draw whole problems at random, ask each for 95% limits once, and list the cells of tags that miss too often."""

import argparse
import json
import os
import re
import sys
import time
import traceback
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each worker has a core to itself

import numpy as np
from pages import DOCS, markdown
from problems import problem
from scipy import stats

import untwist as ut

CEILING = 0.035
CHANCE = 2e-4  # that a tail at the ceiling is called clearly above it. There are some 3,000 tails, most well below
DRAWS = 1999  # a fifth of the default, which makes simulated limits noisier and so no easier to hold
MOST_OPEN, MOST_REFUSED = 0.1, 0.15  # shares of all problems, beyond which few misses would show nothing


def outcome(seed, wanted=()):
    """What came of one problem, or None if it lacks a wanted tag."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        drawn = problem(seed)
        if not all(drawn.tags.get(key) in values.split(",") for key, values in (each.split("=") for each in wanted)):
            return None
        record, start = {"seed": seed, "tags": drawn.tags}, time.process_time()
        try:
            limits = drawn.ask(rng=seed, n_draws=DRAWS).interval()
            record |= judged(limits, drawn.truth)
        except ut.DataError as error:
            record["refused"] = str(error)
        except Exception:
            record["crashed"] = traceback.format_exc(-2)
    return record | {"seconds": time.process_time() - start}


def judged(limits, truth):
    low, high = limits
    if callable(truth):
        above, below = truth(low, high)
    else:
        above, below = low > truth + 1e-9 * abs(truth), high < truth - 1e-9 * abs(truth)
    return {"above": float(above), "below": float(below), "low": low, "high": high, "method": limits.method}


@dataclass
class Cell:
    asked: int = 0
    answered: int = 0
    above: float = 0
    below: float = 0

    @property
    def surprise(self):
        """The chance of as many misses in its worse tail, if that were at the ceiling."""
        return stats.binom.sf(round(max(self.above, self.below)) - 1, self.answered, CEILING)

    def row(self):
        tails = "/".join(f"{100 * misses / max(self.answered, 1):.1f}" for misses in (self.above, self.below))
        return [f"{self.asked:,}", f"{100 * (1 - self.answered / self.asked):.1f}", tails]


def cells(records):
    """By one tag and by two. The method is no tag, since it depends on the data, and extreme samples ought to miss."""
    found = defaultdict(Cell)
    for record in records:
        tags = [f"{key}: {value}" for key, value in sorted(record["tags"].items())]
        for key in [("all",), *combinations(tags, 1), *combinations(tags, 2)]:
            cell = found[key]
            cell.asked += 1
            cell.answered += "above" in record
            cell.above += record.get("above", 0)
            cell.below += record.get("below", 0)
    return found


def report(records, command):
    found, columns = cells(records), ["Cell", "Problems", "Refused, %", "Misses, %"]

    def table(keys):
        return markdown(columns, [[", ".join(key), *found[key].row()] for key in keys])

    def refused_share(key):
        return 1 - found[key].answered / found[key].asked

    def described(record):
        return ", ".join(record["tags"].values())

    reasons = Counter(re.sub(r"\d[\d.,e+-]*", "N", r["refused"]).split(". ")[0] for r in records if "refused" in r)
    methods = Counter(record["method"] for record in records if "method" in record)
    slowest = sorted(records, key=lambda record: -record["seconds"])[:10]
    pairs = [key for key in found if len(key) == 2 and found[key].asked >= 30]
    crashes = [record for record in records if "crashed" in record]
    sections = {
        "The worst cells": table(sorted(found, key=lambda key: found[key].surprise)[:15]),
        "Each tag": table(sorted(key for key in found if len(key) == 1)),
        "The pairs of tags that are refused most": table(sorted(pairs, key=refused_share, reverse=True)[:20]),
        "Reasons for refusal": markdown(["Reason", "Problems"], reasons.most_common(20)),
        "Methods": markdown(["Method", "Problems"], methods.most_common()),
        "The slowest": markdown(
            ["Problem", "Tags", "Seconds"], [[r["seed"], described(r), f"{r['seconds']:.1f}"] for r in slowest]
        ),
        "Crashes": "\n".join(f"Problem {r['seed']}:\n```\n{r['crashed']}```" for r in crashes[:10]) or "None.",
    }
    head = f"# The census\n\nWritten by `{command}`. [Coverage](coverage.md) explains it."
    return "\n\n".join([head, *(f"## {title}\n\n{text}" for title, text in sections.items())]) + "\n"


def faults(records):
    found = cells(records)
    yield from (f"{', '.join(key)} misses {cell.row()[-1]}%" for key, cell in found.items() if cell.surprise < CHANCE)
    yield from (f"problem {record['seed']} crashed" for record in records if "crashed" in record)
    if np.mean(["refused" in record for record in records]) > MOST_REFUSED:
        yield "too many problems were refused"
    if np.mean([record.get("low") == -np.inf and record.get("high") == np.inf for record in records]) > MOST_OPEN:
        yield "too many limits were open"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first problem")
    parser.add_argument("--problems", type=int, default=20_000)
    parser.add_argument("--only", nargs="+", default=[], metavar="TAG=VALUES", help="skip problems without these tags")
    parser.add_argument("--records", type=Path, help="keep each outcome in this file, and take up from what it has")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--write", action="store_true", help="write docs/census.md")
    options = parser.parse_args()
    seeds, kept = range(options.first, options.first + options.problems), options.records
    records = [json.loads(line) for line in kept.read_text().splitlines()] if kept and kept.exists() else []
    left = sorted(set(seeds) - {record["seed"] for record in records})
    with ProcessPoolExecutor(options.workers) as pool, open(kept or os.devnull, "a", buffering=1) as file:
        for record in filter(None, pool.map(partial(outcome, wanted=options.only), left, chunksize=10)):
            records.append(record)
            print(json.dumps(record), file=file)
    text = report(records, f"benchmarks/census.py --first {options.first} --problems {options.problems}")
    if options.write:
        (DOCS / "census.md").write_text(text, "utf-8")
    print(text)
    sys.exit("\n".join(faults(records)) or None)


if __name__ == "__main__":
    main()
