"""Runs `qnet review`, and works its page in Chromium as a person would."""

import contextlib
import os
import subprocess

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from support import PATIENCE, QNET, wait_until

CHROMIUM_OPTIONS = (
    "--headless=new",
    "--no-sandbox",  # CI is root
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextlib.contextmanager
def review(*arguments, env=None):
    """The page's address. Without an `env` that names a browser, none is opened."""
    command = [QNET, "review", *arguments, *([] if env else ["--no-browser"])]
    with subprocess.Popen(
        command,
        env=os.environ | {"G_DEBUG": "fatal-criticals"} | (env or {}),
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
        assert server.wait(PATIENCE) == 0


@contextlib.contextmanager
def chromium(width=1440, height=900, scale=1):
    """A Page of that size."""
    options = webdriver.ChromeOptions()
    for option in CHROMIUM_OPTIONS:
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    service = Service("/usr/bin/chromedriver")
    with webdriver.Chrome(service=service, options=options) as driver:
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale}
        driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride", metrics | {"mobile": False}
        )
        yield Page(driver)


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address):
        self.driver.get(address)
        self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.driver.execute_script(script, selector)

    def wait_for(self, selector):
        wait_until(lambda: self.texts(selector))

    def settle(self):
        """Waits until all edits are saved, and the viewer shows the current frame."""
        self.wait_for(
            "body:has(#saving[data-state=saved]):has(#viewer[hidden], #stage[aria-busy=false])"
        )

    def wait_for_faces(self):
        """Until each card in view has its picture."""
        script = """return [...document.querySelectorAll(".card")].every((card) => {
            const {x, y} = card.getBoundingClientRect();
            const inView = card.contains(document.elementFromPoint(x + 9, y + 9));
            return !inView || card.querySelector("img").naturalWidth > 0;
        })"""
        wait_until(lambda: self.driver.execute_script(script))

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def press(self, keys, holding=None):
        actions = ActionChains(self.driver, duration=0)
        if holding:
            actions.key_down(holding).send_keys(keys).key_up(holding).perform()
        else:
            actions.send_keys(keys).perform()
        self.settle()

    def seek(self, frame):
        self.find("#frame").click()
        self.driver.execute_script("document.activeElement.select()")
        self.press(f"{frame}\n")

    def drag(self, start, end, selector="#picture"):
        """Between two points, given as shares of the element's width and height."""
        element = self.find(selector)
        width, height = element.size["width"], element.size["height"]
        actions = ActionChains(self.driver, duration=0)
        for (x, y), act in (start, actions.click_and_hold), (end, actions.release):
            offset = round((x - 0.5) * width), round((y - 0.5) * height)
            actions.move_to_element_with_offset(element, *offset)
            act()
        actions.perform()
        self.settle()

    def write_copies(self, button="[data-command=write]"):
        """What the dialog says in the end."""
        self.find(button).click()
        self.wait_for("#copies[open]:not([data-state=running])")
        return self.find("#copies").text

    def errors(self):
        """What has gone wrong in the browser since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]
