"""Tables, plots and the report."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cases import CENSORED, CONTINUOUS, GAUSSIAN, draw, known_of
from scipy import stats

import untwist as ut
from untwist.cli import main
from untwist.display.overview import overview
from untwist.display.positions import positions
from untwist.families import FAMILIES
from untwist.results.table import figures

HOSTILE = "<script>alert(1)</script>$\\frac{$"
plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_results_are_tables_and_records():
    fit = ut.infer(GAUSSIAN, "normal")
    assert "mu           4.337  2.7185  5.9555    95%  exact" in repr(fit)
    frame = pd.DataFrame(fit.dist.sf([1, 2]).band().to_records())
    assert frame["at"].tolist() == [1, 2]
    assert frame["low"].tolist() == fit.dist.sf([1, 2]).band().low.tolist()
    page = fit.derive(lambda mu: mu, HOSTILE)._repr_html_()
    assert "<table>" in page
    assert "<script>" not in page


def test_close_numbers_print_apart():
    assert len(set(figures(1e9 + 0.1, 1e9 + 0.2, 1e9 + 0.3))) == 3


@pytest.mark.parametrize("name", FAMILIES)
def test_every_familys_usual_plots_have_a_band_and_a_line(name):
    fit = ut.infer(draw(name, 15) if FAMILIES[name].parameters else CENSORED, name, known=known_of(name), n_draws=999)
    figure = overview({HOSTILE: fit}, 0.9)
    figure.draw_without_rendering()
    assert all(ax.collections and ax.lines for ax in figure.axes)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_the_model_is_straight_on_its_own_paper(name):
    ax = ut.infer(draw(name, 15), name, n_draws=999).plot()
    x, y = ax.lines[0].get_data()
    assert np.corrcoef(np.log(x) if ax.get_xscale() == "log" else x, y)[0, 1] == pytest.approx(1)
    assert len(ax.lines[1].get_xdata()) == 15


def test_plotting_positions_allow_for_censoring():
    x, shares = positions(CENSORED)
    curve = stats.ecdf(stats.CensoredData.right_censored(CENSORED.low, CENSORED.right_censored)).cdf
    assert shares == pytest.approx((curve.evaluate(x) + curve.evaluate(x - 0.1)) / 2)
    assert positions(ut.Sample.parse(["<1", "<1", "2", "3"]))[1] == pytest.approx([0.625, 0.875])
    assert positions(ut.Sample.between([0, 1, 2], [1, 2, np.inf], [1, 2, 1]))[1] == pytest.approx([0.25, 0.75])


def test_other_plots_show_their_results():
    fit, (_, ax) = ut.infer(CENSORED, "weibull"), plt.subplots()
    assert fit.region().plot(ax=ax) is ax
    assert ax.patches[0].get_xy() == pytest.approx(fit.region().boundary())
    x, y = fit["shape"].plot().lines[0].get_data()
    assert y == pytest.approx(fit["shape"].cdf(x))
    line = ut.regress("y ~ x", {"x": range(10), "y": GAUSSIAN})
    assert line.plot().lines[0].get_ydata()[0] == pytest.approx(line["Intercept"].estimate)
    assert "pointwise" in fit.dist.sf([5, 9]).interval().plot().get_legend().get_texts()[0].get_text()
    assert len(ut.regress("y ~ x + g", {"x": range(10), "g": ["a", "b"] * 5, "y": GAUSSIAN}).plot().lines) == 2


def test_the_report_in_a_browser(tmp_path, browser):
    rows = [f"{lot},{value}" for lot in ("plain", HOSTILE) for value in ("9", "13", "18", "23", "45+")]
    (tmp_path / "life.csv").write_text("\n".join(["lot,hours", *rows, "alone,5"]))
    report = tmp_path / "report.html"
    assert (
        main(["infer", str(tmp_path / "life.csv"), "--model", "weibull", "--by", "lot", "--report", str(report)]) == 1
    )
    page, requests, faults = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: faults.append(what))
    page.goto(report.as_uri())
    assert page.locator("h2").all_inner_texts() == ["plain", HOSTILE, "alone"]
    assert page.locator("table").count() == 2
    assert page.locator("table").first.locator("td:first-child").all_inner_texts()[:3] == ["shape", "scale", "B10 life"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 500)") == [True] * 6
    text = page.inner_text("body")
    assert page.locator("script").count() == 0
    for words in ("45+", "Not analysed", "don't reject", "Approximate", f"untwist {ut.__version__}", "90% reach"):
        assert words in text
    assert "--" not in text
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert not faults
