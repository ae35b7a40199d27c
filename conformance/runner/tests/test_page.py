"""index.html, opened from disk in headless Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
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
    assert page.texts("#maps h2") == ["node × memory × path", "node × path", "src × dst"]  # noqa: RUF001
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_square_reads_without_colour_and_opens_its_cells(cts, page):
    assert page.one("[title^='src=pool dst=pool']").text == "✓"
    square = page.one("[title^='src=pool dst=vmm']")
    assert square.text == "✕1"
    square.click()
    assert len(page.all("#list details")) == 3
    assert page.texts("#list .name")[0] == cts.marked
    assert "SIGSEGV in cuMemAlloc" in page.one("#list .message").text
    assert page.texts("#list .command")[0].endswith(f"--filter {cts.marked}")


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
