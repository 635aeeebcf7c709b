"""Headless Chromium, and a test case that fails on any console message or request."""

import json
import os
import shutil
import unittest

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"]


def program(name):
    path = shutil.which(name)
    if path is None:
        raise RuntimeError(f"{name} is not on the path; scripts/test-reports installs it")
    return path


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # As root, Chromium refuses to start with its sandbox.
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=Service(program("chromedriver")), options=options)


def visit(driver, report, width=1280, height=900, scheme="light"):
    driver.get("about:blank")
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                           {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
    driver.get(report.page.as_uri())


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.driver = start_chromium()
        cls.addClassCleanup(cls.driver.quit)
        cls.driver.get("about:blank")
        for log in ("browser", "performance"):
            cls.driver.get_log(log)

    def tearDown(self):
        console = self.driver.get_log("browser")
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        urls = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
        pages = [url for url in urls if url.startswith("file://") and url.endswith("/report.html")]
        self.assertEqual(console, [])
        self.assertTrue(pages, "the log of requests lacks even the page")
        self.assertEqual([url for url in urls if url not in pages and url != "data:,"], [])

    def open(self, report, **look):
        visit(self.driver, report, **look)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.one(selector).text

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def until(self, condition):
        return WebDriverWait(self.driver, 60, poll_frequency=0.05).until(lambda _: condition())

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(100):
            self.press(Keys.TAB)
            if self.script("return document.activeElement.matches(arguments[0])", selector):
                return
        self.fail(f"the Tab key never reaches {selector}")

    def assert_fits(self, width):
        self.assertLessEqual(self.script("return document.documentElement.scrollWidth"), width)

    def assert_no_stray_values(self):
        self.assertNotRegex(self.one("main").get_property("textContent"), r"\b(undefined|NaN|null|Infinity)\b|\[object")

    def open_every_card(self):
        self.script("document.querySelectorAll('.card:not([open]) > summary').forEach((title) => title.click())")
        self.until(lambda: not self.all(".card > div:empty"))
