"""One walk through report.html in real Firefox. Playwright cannot drive Debian's, so Selenium does."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from support.project import absent

pytestmark = pytest.mark.slow


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program or not (driver := shutil.which("geckodriver")):
        absent("firefox and geckodriver are not both on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    service = webdriver.FirefoxService(driver, env=os.environ | {"HOME": str(tmp_path)})
    with webdriver.Firefox(options, service) as browser:
        browser.set_window_size(1366, 850)
        yield browser


def test_the_page_works_in_firefox(firefox, eventful):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def until(condition):
        waiting = WebDriverWait(firefox, 20, 0.05, [StaleElementReferenceException])
        waiting.until(lambda _: condition())

    def press(*keys):
        ActionChains(firefox).send_keys(*keys).perform()

    def value(expression):
        return firefox.execute_script(f"return {expression}")

    firefox.get((eventful / "report.html").as_uri())
    until(lambda: find("html[data-ready]"))
    assert find("h1").text.startswith("Incomplete: ") and find("#accuracy .strip a").is_displayed()
    press("j", Keys.ENTER)
    until(lambda: "the seed is 1234" in find("#detail").text)
    assert find("#command").text.startswith("orchestrate repro ")
    press(Keys.ESCAPE)
    until(lambda: not find("#detail").is_displayed())
    press("/test_add")
    until(lambda: find("#count").text.startswith("240 of"))
    press(Keys.ESCAPE, "j", Keys.ENTER)
    until(lambda: find("#position").text == "1 of 240")
    press("j")
    until(lambda: find("#position").text == "2 of 240")
    press(Keys.ESCAPE)
    until(lambda: firefox.switch_to.active_element == find(".row:nth-child(2)"))
    firefox.execute_script("scrollTo(0, 900)")
    press("3")
    until(lambda: find("#differences").is_displayed() and value("scrollY") == 0)
    firefox.back()
    until(lambda: value("scrollY") == 900)
    light = value("getComputedStyle(document.body).backgroundColor")
    press("t")
    firefox.refresh()
    until(lambda: find("html[data-ready]"))
    assert value("getComputedStyle(document.body).backgroundColor") != light
