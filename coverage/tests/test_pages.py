"""Uses the pages in headless Chromium, from disk."""

import random
import shutil

import pytest
from graphlet_coverage.listing import Listing, read_listings
from graphlet_coverage.pages import write_pages
from graphlet_coverage.profile import Line, Profile
from selenium import webdriver
from selenium.webdriver.chrome.service import Service


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for argument in ["--headless", "--no-sandbox", "--window-size=1300,900"]:
        options.add_argument(argument)
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def visit(browser, sample, profile, tmp_path):
    write_pages(profile, read_listings(profile, sample.root), tmp_path)
    yield lambda page: browser.get(f"{tmp_path.as_uri()}/{page}")
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return [each.text for each in browser.find_elements("css selector", selector)]


def line(sample, word):
    return f"#L{sample.place(word)[1]}"


def test_source_text_stays_text(browser, visit, sample):
    visit("lib.cpp.html")
    shown = browser.execute_script(
        "return [...document.querySelectorAll('code')].map((code) => code.textContent)"
    )
    assert shown == (sample.root / "lib.cpp").read_text().splitlines()
    assert "a <test> driver" in find(browser, "footer").text


def test_each_count_is_a_toggle(browser, visit, sample):
    visit("lib.cpp.html")
    assert texts(browser, "[data-state]")[1:] == ["1 missing", "2 partial", "1 excluded"]
    gap = find(browser, line(sample, "never"))
    lit = gap.value_of_css_property("background-color")
    find(browser, "[data-state=missing]").click()
    assert gap.value_of_css_property("background-color") != lit
    find(browser, "body").send_keys("m")
    assert gap.value_of_css_property("background-color") == lit


def test_keys_walk_the_gaps(browser, visit, sample):
    visit("lib.cpp.html")
    for key, word in [("j", "one_way"), ("j", "in_handler"), ("k", "one_way")]:
        find(browser, "body").send_keys(key)
        assert browser.current_url.endswith(line(sample, word))


def test_a_line_opens_to_its_axes_and_its_tests(browser, visit, sample):
    visit("lib.cpp.html")
    button = find(browser, line(sample, "negative") + " button")
    assert button.text == "2 tests"
    button.click()
    assert "path: clone, explicit; never capture" in texts(browser, ".panel p")
    assert texts(browser, ".panel li") == ["a.sign/path=clone", "a.sign/path=explicit"]
    button.click()
    assert texts(browser, ".panel") == []


def test_a_chosen_test_shows_its_lines(browser, visit, sample):
    visit("index.html")
    find(browser, "input").send_keys("b.larger/type=int")
    assert texts(browser, "tbody .chosen-count") == ["0", "2"]
    find(browser, "[data-path='lib.hpp'] a").click()
    compare = sample.place("compare")[1]
    assert texts(browser, ".chosen > a") == [str(compare - 1), str(compare)]


def test_the_index_sorts(browser, visit):
    visit("index.html")
    for order in [["lib.hpp", "lib.cpp"], ["lib.cpp", "lib.hpp"]]:
        find(browser, "th:nth-child(5)").click()
        assert texts(browser, "tbody a") == order


def test_a_large_suite_makes_a_small_report(browser, tmp_path):
    """25,000 cells, and 2,000 lines of which no two have the same tests."""
    tests = sorted(f"area.test{n % 7}/node=n{n % 40}/mem=m{n % 11}/path=p{n}" for n in range(25000))
    rng = random.Random(1)
    lines = {number + 1: Line(1, rng.getrandbits(len(tests)), []) for number in range(2000)}
    listing = Listing("big.cpp", "return call(first, second) + 1;  // why\n" * 2000, lines, set())
    write_pages(Profile("g++", [], tests, {}), [listing], tmp_path)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 20e6

    browser.get((tmp_path / "big.cpp.html").as_uri())
    find(browser, "#L1 button").click()
    assert "mem: all 11" in texts(browser, ".panel p")


def test_only_related_tests_count_as_absent(browser, tmp_path):
    tests = ["a.one/mem=host", "a.one/mem=pool", "a.two/mem=vmm", "b.three/mem=array"]
    listing = Listing("small.cpp", "call();\n", {1: Line(1, 0b0001, [])}, set())
    write_pages(Profile("g++", [], tests, {}), [listing], tmp_path)
    browser.get((tmp_path / "small.cpp.html").as_uri())
    find(browser, "#L1 button").click()
    rows = ["area: a; never b", "mem: host; never pool", "test: a.one; never a.two"]
    assert texts(browser, ".panel p") == rows
