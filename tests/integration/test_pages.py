"""The pages, driven in headless Chromium."""

import re

import pytest

from harness import browser, forge, needs, tools
from harness.forge import Sample
from harness.jvm import members

MEMO = tools.ROOT / "tests/fixtures/format-1/memo.tar.gz"


@pytest.fixture
def drive(cli, tmp_path):
    """Runs a command that writes page.html, then the scenario."""
    needs.present(browser.is_installed(), "web")

    def run(scenario, *command):
        if command:
            cli(*command, "--output", "page.html")
        seen = browser.drive(tmp_path / "page.html", scenario)
        assert (seen["messages"], seen["requests"]) == ([], [])
        return seen

    return run


def percent(text):
    return float(re.search(r"\(([\d.]+)%\)", text)[1])


def test_the_report_of_a_real_spark_incident(drive):
    seen = drive("report", "open", MEMO, "--no-browser")
    assert "Memo.java:12" in seen["heading"] and all(seen["firstScreen"])
    assert "trigger" in seen["marks"]
    assert "Thread.run" in seen["zoomed"] and "Worker.run" in seen["zoomedByKeys"] and seen["afterEscape"] == "all"
    assert percent(seen["retained"]) > 80 > 30 > percent(seen["allocated"])
    assert seen["threadFrame"].startswith("[Executor task launch worker") and seen["leafFrame"] == "byte[]"
    assert seen["sortedClasses"][0] == "byte[]" and len(seen["sortedClasses"]) > 3
    assert len(set(seen["themes"])) == 2


def test_the_page_inside_a_fresh_artifact(drive, java, tmp_path):
    jvm = java("Ward oom-then-halt")
    jvm.finish()
    (path,) = jvm.spool.glob("*/*[0-9a-f].tar.gz")
    (tmp_path / "page.html").write_bytes(members(path)["report.html"])
    text = drive("text")["text"]
    assert all(
        words in text
        for words in ("Ward.collectRows", "got the OutOfMemoryError", "halted with status 52", "account for")
    )


def test_odd_names_stay_text_and_missing_facts_break_nothing(drive, tmp_path):
    odd = "</script><img src=x onerror=alert(1)>\u202e"
    site = {"class": odd, "method": odd, "stack": [odd]}
    seen = drive(
        "text",
        "open",
        "--no-browser",
        forge.save(tmp_path, job=odd, verdict={"summary": odd, "culprit": 0, "sites": [site]}),
    )
    assert seen["images"] == 0 and "</script><img src=x onerror=alert(1)>\\u202e" in seen["text"]


def test_the_flame_graph_and_the_tree(drive):
    assert percent(drive("graph", "convert", MEMO, "--total")["found"]) > 80
    seen = drive("tree", "convert", MEMO, "--format", "tree")
    assert "com/acme/Memo.lookup" in seen["before"] and "byte[]" in seen["reversed"]


def test_the_differential_flame_graph(drive, tmp_path):
    sides = [forge.save(tmp_path, number=n, samples=[Sample([("a.Memo", "lookup", 1)], n << 20)]) for n in (2, 5)]
    assert drive("graph", "diff", *sides)["status"] == "a/Memo.lookup: 2.0 MB to 5.0 MB (+3.0 MB)"
