"""Every public name says what it takes and returns, and has an example. The examples run as doctests."""

import inspect
import re

import pytest

import untwist as ut
from untwist.classification import ClassifierFit
from untwist.results.distribution import Distribution
from untwist.results.grouped import GroupQuantity
from untwist.results.mixed import MixedFit
from untwist.results.modes import ModesFit
from untwist.results.regression import Regression
from untwist.results.table import Table
from untwist.simulation.audit.run import AuditOptions

# The methods and properties that users are told about. The others serve the engine.
MEMBERS = {
    ut.Sample: "between parse from_summary with_design summary",
    ut.Mechanism: "check",
    ut.Fit: "at derive predict forecast tolerance region joint_cdf table audit check plot to_records "
    "dist mle method design notes residuals",
    Regression: "solve test acceleration",
    ut.Groups: "group derive table dist",
    GroupQuantity: "interval named estimate",
    ClassifierFit: "probability",
    Distribution: "mean std median quantile return_level cdf sf hazard predict tolerance given remaining ppk outside",
    MixedFit: "variance share gauge tolerance",
    ModesFit: "mode without",
    ut.plan.Demonstration: "chance_of_passing",
    ut.Quantity: "interval band cdf cdf_bounds p_value named audit plot to_records estimate draws",
    ut.Region: "contains boundary plot to_records",
    ut.Interval: "plot to_records pointwise",
    ut.Audit: "row plot to_records",
    Table: "to_records",
    ut.jobs.Job: "run answered command python save",
    ut.jobs.Analysis: "audited record save",
    ut.learning.Box: "contains",
}
PUBLIC = {
    **{name: getattr(ut, name) for name in ut.__all__ if name not in ("__version__", "jobs", "learning", "plan")},
    **{f"jobs.{name}": getattr(ut.jobs, name) for name in ut.jobs.__all__},
    **{f"plan.{name}": getattr(ut.plan, name) for name in ut.plan.__all__},
    **{f"learning.{name}": getattr(ut.learning, name) for name in ut.learning.__all__},
    "Distribution": Distribution,
    "Table": Table,
    **{f"{kind.__name__}.{name}": getattr(kind, name) for kind, names in MEMBERS.items() for name in names.split()},
}
CALLED = [name for name, each in PUBLIC.items() if inspect.isroutine(each) or each in (ut.Sample, ut.Mechanism)]


def sections(name):
    summary, *rest = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(PUBLIC[name].__doc__ or ""), flags=re.MULTILINE)
    return {"Summary": summary, **dict(zip(rest[::2], rest[1::2], strict=True))}


@pytest.mark.parametrize("name", PUBLIC)
def test_sections(name):
    found = sections(name)
    assert found["Summary"].strip()
    if not isinstance(PUBLIC[name], property):
        assert ">>> " in found["Examples"]
    if inspect.isroutine(PUBLIC[name]) and inspect.signature(PUBLIC[name]).return_annotation != "None":
        assert found["Returns"].strip()


@pytest.mark.parametrize("name", CALLED)
def test_every_parameter_is_described_and_no_other(name):
    taken = set(inspect.signature(PUBLIC[name]).parameters) - {"self"}
    if name == "audit":
        taken |= set(AuditOptions.__annotations__)
    entries = re.findall(r"^(\S.*)\n +\S", sections(name).get("Parameters", ""), flags=re.MULTILINE)
    assert {word.lstrip("*") for entry in entries for word in entry.split(", ")} == taken


@pytest.mark.parametrize("name", CALLED)
def test_signatures_have_real_types(name):
    assert not re.search(r"\b(Any|Numbers)\b", str(inspect.signature(PUBLIC[name])))
