"""What the workbench's server refuses, and what it leaves behind."""

import http.client
import io
import json
import os
import signal
import socket
import time
from urllib.parse import urlsplit

import psutil
import pytest
from cases import ROOT, workbench

from untwist.app.presets import examples


@pytest.fixture(scope="module")
def served():
    with workbench("--port", 0) as (process, address):
        yield psutil.Process(process.pid), urlsplit(address)


def call(url, path="/", body=None, token=None, **headers):
    connection = http.client.HTTPConnection(url.hostname, url.port, timeout=60)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(
        "GET" if body is None else "POST", f"{path}?{url.query if token is None else token}", body, named
    )
    return connection.getresponse()


def run(url, job, data=b"", file="", **options):
    asked = {"job": job, "needs": "", "options": options, "file": file, "audit": False}
    return call(url, "/run", json.dumps(asked).encode() + b"\n" + data)


def refusal(response):
    return next(event["refusal"]["message"] for event in map(json.loads, response) if "refusal" in event)


def test_it_listens_on_loopback_alone(served):
    process, url = served
    assert [each.laddr for each in process.net_connections() if each.status == "LISTEN"] == [("127.0.0.1", url.port)]


@pytest.mark.parametrize(("path", "body"), [("/", None), ("/preset/0", None), ("/run", b"{}"), ("/open", b"{}")])
def test_each_path_needs_the_token_our_host_and_our_origin(served, path, body):
    _, url = served
    assert call(url, path, body, Origin=f"http://{url.netloc}").status in (200, 400, 422)
    for wrong in (
        {"token": ""},
        {"token": url.query[:-1]},
        {"token": "token=%C3%A9"},
        {"Host": f"rebound.example:{url.port}"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert call(url, path, body, **wrong).status == 403


def test_the_page_may_load_nothing(served):
    policy = call(served[1]).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(served):
    assert call(served[1], "/run", b"", Content_Length="300000000").status == 413
    assert call(served[1], "/run", b"", Transfer_Encoding="chunked").status == 411


def test_the_page_can_name_no_file_on_the_disk(served, tmp_path):
    url, secret = served[1], str(ROOT / "examples" / "data" / "fans.csv")
    assert "empty" in refusal(run(url, "infer", file=secret, model="weibull"))
    assert "no option" in refusal(run(url, "bound", m="9", report=str(tmp_path / "report.html")))
    assert call(url, "/preset/../../pyproject.toml").status == call(url, "/preset/99").status == 404
    job = {"untwist_job": 1, "job": "infer", "file": secret, "options": {"model": "weibull"}}
    opened = json.load(call(url, "/open", json.dumps(job).encode()))
    assert opened == {"job": "infer", "file": "fans.csv", "options": {"model": "weibull"}}


def long_run(process, url):
    before = set(process.children(recursive=True))
    response = run(url, "audit", model="weibull", n="9", truth=["shape=2", "scale=1"], replications="1000000")
    next(line for line in response if b"progress" in line)
    return response, set(process.children(recursive=True)) - before


def ended(processes):
    def alive(each):
        try:
            return each.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(processes) and not any(map(alive, processes))


def test_work_that_nobody_awaits_ends(served):
    response, workers = long_run(*served)
    assert call(served[1]).status == 200
    response.close()
    assert ended(workers)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
def test_a_port_in_use_is_no_error_and_nothing_is_left_behind(how, tmp_path_factory):
    folder = tmp_path_factory.mktemp("w")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port, environment = taken.getsockname()[1], os.environ | {"TMPDIR": str(folder)}
        with workbench("--port", port, cwd=folder, env=environment) as (process, address):
            url = urlsplit(address)
            assert url.port != port
            assert b"claim" in run(url, "infer", b"x\n1\n2\n4\n", "a.csv", model="normal").read()
            response, _ = long_run(family := psutil.Process(process.pid), url)
            children = family.children(recursive=True)
            process.send_signal(getattr(signal, how))
            assert process.wait(30) == 0
    assert ended(children)
    assert not list(folder.iterdir())
    response.close()


@pytest.mark.parametrize("example", examples(), ids=lambda each: each.job.title)
def test_each_example_is_answered_with_no_question(example):
    assert example.job.run(io.BytesIO(example.data)).sentence.startswith("With 95% confidence")
