"""index.html, opened from disk in headless Chromium."""

import itertools
import json
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for flag in "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1500,1000":
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, fragment=""):
        self.browser = browser
        browser.get("about:blank")
        browser.get(Path("out/index.html").resolve().as_uri() + fragment)

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        [element] = self.all(selector)
        return element

    def texts(self, selector):
        return [element.text for element in self.all(selector)]


@pytest.fixture
def page(cts, browser):
    cts.run("--max-reruns=0", defect="segfault")
    yield Page(browser)
    assert browser.get_log("browser") == []


def test_the_verdict_and_driver_come_first(page):
    assert page.one("h1").text.startswith("FAILED: ")
    assert "broken-driver" in page.one("#driver").text
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_square_reads_without_colour_and_opens_its_cells(cts, page):
    assert page.one("[title^='src=pool dst=pool']").text == "✓"
    square = page.one("[title^='src=pool dst=vmm']")
    assert square.text == "✕1"
    square.click()
    assert len(page.all("#list details")) == 3
    assert page.texts("#list .name")[0] == cts.marked
    assert "SIGSEGV in cuMemAlloc" in page.one("#list .message").text
    alone, reproduce, *_ = page.texts("#list .command")
    assert alone.endswith(f"--filter {cts.marked}")
    assert f" reproduce {cts.marked} --driver " in reproduce


@pytest.mark.parametrize(
    ("words", "heading"),
    [
        ("dst=vmm path=clone", "4 cells"),
        ("dst=vmm path=clone -pass", "1 cell"),
        ("sigsegv", "1 cell"),
        ("copy*pinned/path", "12 cells"),
        ("route=patched", "24 cells"),
        ("(", "3 cells"),
        ("nowhere", "0 cells"),
    ],
)
def test_filter(page, words, heading):
    page.one("#filter").send_keys(words)
    assert page.one("#list h2").text == heading


def test_a_filter_can_come_in_the_address(page):
    assert Page(page.browser, "#filter=mem%3Dvmm").one("#list h2").text == "6 cells"


def test_rules_and_regressions_are_listed(page):
    assert page.one("#regressions a").get_attribute("href") == "https://example.com/1?a&b"
    assert page.one("#regressions button").text == "✓ pass"
    assert "A sample keeps <its> word. cuSample" in page.one("#rules").text
    page.one("#rules button").click()
    assert "25 cells: rule sample_rule" in page.one("#list h2").text


def test_messages_and_links_stay_text(page):
    page.one("#filter").send_keys("bad.markup")
    assert "</script><img src=x" in page.one("#list .message").text
    assert page.all("img, #list a") == []


def page_of(cts, browser, cause_of):
    """The page of a run in which a cell is red if `cause_of` its name gives a cause."""
    memories = ["device", "pinned", "pool"]
    tests = [f"copy.moves/src={a}/dst={b}" for a, b in itertools.product(memories, repeat=2)]
    tests += [f"node.runs/node={n}/mem={m}" for n in ("kernel", "memset") for m in memories]
    ends = [f"/path={p}{via}" for p in ("clone", "if", "while") for via in ("", "/via=typed")]
    cells = [
        {"name": name, "outcome": "fail" if cause_of(name) else "pass", "cause": cause_of(name)}
        for name in map("".join, itertools.product(tests, ends))
    ]
    calls = {"calls_of_passes": {"cuInit": 70, "cuMemcpy": 1}}
    calls["calls_by_cause"] = {"wrong bytes": {"cuInit": 6, "cuMemcpy": 6}}
    Path("run.json").write_text(
        json.dumps({"format": 1, "driver": {"kind": "other"}, "cells": cells} | calls)
    )
    cts("merge", "run.json", "--out=out")
    return Page(browser)


@pytest.fixture
def layer(cts, browser):
    def cause_of(name):
        if "path=clone" in name:
            return "cuGraphClone is absent"
        return "wrong bytes" if "dst=pool/path=while" in name else None

    yield page_of(cts, browser, cause_of)
    assert browser.get_log("browser") == []


def test_it_opens_on_the_causes_with_the_to_do_list_apart(layer):
    shown = [each for each in layer.all("#overview section") if each.is_displayed()]
    assert [each.get_attribute("id") for each in shown[:3]] == ["causes", "to-do", "chosen"]
    assert layer.texts("#causes .cause") == ["wrong bytes"]
    assert layer.texts("#causes .suspects") == ["Suspected calls: cuMemcpy"]
    assert layer.texts("#causes .name") == ["all 6 cells with dst=pool and path=while"]
    assert layer.texts("#to-do .cause") == ["cuGraphClone is absent"]
    assert "dst=pool/path=while" in layer.texts("#list .name")[0]
    layer.one("#to-do button").click()
    assert "30 cells: cuGraphClone is absent" in layer.one("#list h2").text


@pytest.mark.parametrize(
    ("red", "axes"),
    [
        (["dst=pool", "path=while"], {"dst", "path"}),
        (["src=pinned", "dst=device"], {"src", "dst"}),
        (["node=memset", "via=typed"], {"node", "via"}),
    ],
)
def test_the_first_map_is_where_the_red_is_most_concentrated(cts, browser, red, axes):
    page = page_of(cts, browser, lambda name: "odd" if all(w in name for w in red) else None)
    assert {each.get_attribute("value") for each in page.all("#chosen select")} == axes
    assert len(page.all("#chosen .red, #chosen .some-red")) == 1


def test_plain_copies_have_a_row_and_each_subject_a_column(layer):
    assert layer.one("[title^='node=copy path=while']").text == "✕6"
    assert layer.texts("#subjects thead th") == ["library", "typed"]
    assert layer.one("[title^='copy.* via=typed']").text.startswith("✕3")


def test_one_map_shows_node_memory_and_path(layer):
    bar = layer.one("#three-way [title^='node=copy dst=pool']")
    assert bar.get_attribute("title").endswith("red in while")
    assert "red" not in layer.one("#three-way [title^='node=copy dst=pinned']").accessible_name
    layer.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", bar)
    ActionChains(layer.browser).move_to_element_with_offset(bar, 4, 0).click().perform()
    assert "6 cells: node=copy dst=pool path=while" in layer.one("#list h2").text


def test_light_and_dark(page):
    before = page.one("body").value_of_css_property("background-color")
    page.one("#theme").click()
    assert page.one("body").value_of_css_property("background-color") != before


def test_a_large_run_makes_a_small_document(cts, browser):
    cells = [
        {"name": f"a.b/node=n{i % 40}/mem=m{i // 40 % 25}/path=p{i // 1000}", "outcome": "fail"}
        for i in range(20_000)
    ]
    Path("big.json").write_text(
        json.dumps({"format": 1, "driver": {"kind": "cuda"}, "cells": cells})
    )
    cts("merge", "big.json", "--out=out")
    assert Page(browser).one("#list h2").text == "20,000 cells"
    assert browser.execute_script("return document.querySelectorAll('*').length") < 6000
