"""Each command as a job: a frozen set of options whose `run` gives an `Analysis`. A job prints nothing."""

from untwist.display.analysis import Analysis
from untwist.jobs.audit import Audit
from untwist.jobs.bound import Bound
from untwist.jobs.compare import Compare
from untwist.jobs.forecast import Forecast
from untwist.jobs.infer import Infer
from untwist.jobs.job import Job
from untwist.jobs.meta import Meta
from untwist.jobs.plan import Plan
from untwist.jobs.regress import Regress
from untwist.jobs.saved import load

JOBS: list[type[Job]] = [Infer, Regress, Meta, Forecast, Plan, Compare, Audit, Bound]

__all__ = ["Analysis", "Audit", "Bound", "Compare", "Forecast", "Infer", "Job", "Meta", "Plan", "Regress", "load"]
