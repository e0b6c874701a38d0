"""The base class of the tests that open clsim's HTML reports in a headless browser.

CLSIM is the path of the executable. CLSIM_BROWSER is `chromium` (the default) or `firefox`; its driver must
be on the PATH. If SCREENSHOTS names a directory, a screenshot of each page is saved there.
"""

import atexit
import functools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement

TEST_DIR = Path(__file__).resolve().parent
ROOT = TEST_DIR.parents[2]
SEEDS = ROOT / "tests" / "cases" / "seeds"
DESKTOP_WIDTH, PHONE_WIDTH = 1400, 390

# A browser window cannot be as narrow as a phone, so the page is loaded in an iframe.
FRAME = '<body style="margin: 0"><iframe src="report.html" style="border: 0; width: {}px; height: 850px">'
ERROR_TRAP = '<script>var errors = []; addEventListener("error", (e) => errors.push(e.message));</script>'


def find_driver(name: str) -> str:
    return shutil.which(name) or name


def start_chromium() -> WebDriver:
    options = webdriver.ChromeOptions()
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=ChromeService(find_driver("chromedriver")), options=options)


def start_firefox() -> WebDriver:
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    service = FirefoxService(find_driver("geckodriver"), log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


@functools.cache
def get_shared_browser() -> WebDriver:
    starters = {"chromium": start_chromium, "firefox": start_firefox}
    browser = starters[os.environ.get("CLSIM_BROWSER", "chromium")]()
    atexit.register(browser.quit)
    browser.set_window_size(DESKTOP_WIDTH + 50, 1050)
    return browser


class BrowserTestCase(unittest.TestCase):
    def setUp(self) -> None:
        self.browser = get_shared_browser()
        self.temp_dir = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page_path = self.temp_dir / "report.html"

    def tearDown(self) -> None:
        self.assertEqual(self.run_script("return errors"), [])

    def run_clsim(self, args: str, directory: Path = TEST_DIR) -> str:
        command = [os.environ["CLSIM"], *shlex.split(args)]
        process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
        self.assertIn(process.returncode, (0, 1), process.stderr)
        return process.stdout

    def open_report(self, args: str, directory: Path = TEST_DIR, width: int = DESKTOP_WIDTH) -> Any:
        """Runs clsim with `args`, loads its HTML report, and returns its JSON report."""
        report = json.loads(self.run_clsim(f"{args} --format json --html {self.page_path}", directory))
        self.load_page(width)
        return report

    def open_exec_report(self, options: list[str], program: list[str]) -> Any:
        """Like open_report(), for `clsim exec` on the host `program`."""
        log = self.temp_dir / "log.json"
        environment = dict(os.environ)
        # A sanitized driver needs its runtime preloaded, and must handle SIGSEGV itself.
        if runtime := environment.get("CLSIM_SANITIZER_RUNTIME"):
            environment["LD_PRELOAD"] = runtime
            environment["ASAN_OPTIONS"] = os.getenv("ASAN_OPTIONS", "") + ":detect_leaks=0:handle_segv=0"
        command = [os.environ["CLSIM"], "exec", f"--html={self.page_path}", "--format=json", f"--log={log}"]
        subprocess.run([*command, *options, "--", *program],
                       cwd=TEST_DIR, env=environment, capture_output=True)
        self.load_page(DESKTOP_WIDTH)
        report = json.loads(log.read_text())
        self.assertEqual(self.get_texts(".message"), [finding["message"] for finding in report["findings"]])
        return report

    def load_page(self, width: int) -> None:
        self.assertLess(self.page_path.stat().st_size, 5_000_000)
        self.page_path.write_text(self.page_path.read_text().replace("<body>", "<body>" + ERROR_TRAP, 1))
        frame = self.temp_dir / "frame.html"
        frame.write_text(FRAME.format(width))
        self.browser.get(frame.as_uri())
        if screenshot_directory := os.environ.get("SCREENSHOTS"):
            test_name = self.id().rpartition(".test_")[2]
            self.browser.save_screenshot(f"{screenshot_directory}/{test_name}-{width}.png")
        self.browser.switch_to.frame(0)
        self.assertEqual(self.run_script("return [innerWidth, errors]"), [width, []])

    def run_script(self, text: str, *arguments: Any) -> Any:
        return self.browser.execute_script(text, *arguments)

    def find_all(self, selector: str) -> list[WebElement]:
        return list(self.browser.find_elements(By.CSS_SELECTOR, selector))

    def click(self, selector: str, index: int = 0) -> None:
        self.find_all(selector)[index].click()

    def get_texts(self, selector: str, key: str = "textContent") -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n[arguments[1]])"
        return self.run_script(script, selector, key)

    def press_keys(self, *keys: str) -> None:
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def select_finding(self, kind: str, lines: set[int]) -> None:
        """Clicks each finding of `kind` until one has locations on all of `lines`."""
        for button in self.find_all(".finding"):
            if kind in button.text:
                button.click()
                self.assertEqual(button.get_attribute("aria-pressed"), "true")
                if {int(number) for number in self.get_texts(".has-finding .number")} >= lines:
                    return
        self.fail(f"no {kind} on lines {lines}")

    def open_history(self, selector: str) -> str:
        cell = self.find_all(selector)[0]
        self.run_script("arguments[0].closest('details').open = true", cell)
        cell.click()
        return self.run_script("return arguments[0].closest('details').lastChild.textContent", cell)
