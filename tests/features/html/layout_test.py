"""Findings stay visible and reachable at desktop and phone widths, and from the keyboard."""

from selenium.webdriver import ActionChains, Keys

from browser_case import DESKTOP_WIDTH, PHONE_WIDTH, ROOT, SEEDS, BrowserTestCase

RECUR = f"run {SEEDS}/neighbour_recurrence.cl --kernel recur --global 10 --local 1"
REDUCE = "run findings.cl --kernel reduce --global 128 --local 64"
ONE_LINE = "run findings.cl --kernel one_line --global 8 --local 8 --arg in=range:8"
TWO_CALLS = "run findings.cl --kernel two_calls --global 16 --local 16"
LATE_BARRIER = "run findings.cl --kernel late_barrier --global 64 --local 64"
MESSAGE = (f"explore {ROOT}/examples/message.cl --global 2 --local 1 --arg box=zeros:2 --arg seen=zeros:2"
           " --like nvidia --checks reordering")

# Returns the steps that overflow the timeline or are covered by the lane names.
FIND_HIDDEN_STEPS = """
  const scroller = document.querySelector("#timeline .scroller");
  const box = scroller.getBoundingClientRect();
  const left = scroller.querySelector(".lane").getBoundingClientRect().right;
  return [...scroller.querySelectorAll(arguments[0])].filter((step) => {
    const rect = step.getBoundingClientRect();
    return rect.left < left - 1 || rect.right > box.left + scroller.clientWidth + 1 ||
      rect.top < box.top - 1 || rect.bottom > box.top + scroller.clientHeight + 1;
  }).map((step) => step.textContent);
"""
# Returns the nodes that overflow the viewport or clip their contents. Only timelines, grids and tables may
# scroll horizontally.
FIND_CLIPPED_NODES = """
  const edge = document.documentElement.clientWidth;
  return [...document.querySelectorAll("body *:not(.scroller, .scroller *, .grid, .grid *, .indent)")]
    .concat(...document.querySelectorAll(".chip, .cell"))
    .filter((node) => node.clientWidth && node.scrollWidth > node.clientWidth + 1 ||
      !node.matches(".chip, .cell") && node.getBoundingClientRect().right > edge ||
      node.matches("#findings, .finding") && node.scrollHeight > node.clientHeight + 1)
    .map((node) => `${node.tagName}.${node.className}: ${node.textContent.slice(0, 40)}`);
"""


class LayoutTest(BrowserTestCase):
    def test_both_marked_steps_are_visible(self) -> None:
        for command in (RECUR, REDUCE, LATE_BARRIER, MESSAGE, "run values.cl --kernel overlap --global 2"):
            self.run_clsim(f"{command} --html {self.page_path}")
            for width in (DESKTOP_WIDTH, PHONE_WIDTH):
                self.load_page(width)
                for order in ("steps", "time"):
                    with self.subTest(command=command, width=width, order=order):
                        self.click(f"input[value={order}]")
                        self.assertEqual(len(self.find_all(".chip.marked")), 2)
                        self.assertEqual(self.run_script(FIND_HIDDEN_STEPS, ".marked"), [])
                self.assertEqual(self.run_script(FIND_CLIPPED_NODES), [], command)

    def test_fold_counts_hidden_steps_and_unfolds(self) -> None:
        self.open_report(RECUR, width=PHONE_WIDTH)
        self.click("input[value=time]")
        steps = len(self.find_all(".chip")) + sum(int(text) for text in self.get_texts("button.fold"))
        self.click("button.fold")
        self.assertEqual(self.find_all(".fold"), [])
        self.assertEqual(len(self.find_all(".chip")), steps)

    def test_no_finding_is_clipped_on_a_phone(self) -> None:
        report = self.open_report(ONE_LINE, width=PHONE_WIDTH)
        self.assertEqual(self.get_texts(".message"), [finding["message"] for finding in report["findings"]])
        for index in range(3):
            self.click(".finding", index)
            self.assertEqual(self.run_script(FIND_CLIPPED_NODES), [])
            self.assertTrue(self.find_all(".chip.marked"))
            self.assertEqual(self.run_script(FIND_HIDDEN_STEPS, ".marked"), [])

    def test_several_badges_fit_a_line(self) -> None:
        self.open_report(ONE_LINE, width=PHONE_WIDTH)
        self.assertEqual(len({badge.rect["y"] for badge in self.find_all(".line .badge")}), 1)
        for index in (2, 1, 0):
            self.click(".line .badge", index)
            self.assertEqual(self.get_texts(".finding[aria-pressed=true] .badge"), [str(index + 1)])

    def test_lanes_show_call_stack_of_barrier(self) -> None:
        self.open_report(TWO_CALLS)
        self.assertEqual(self.get_texts(".chip.marked"),
                         ["stuck at barrier :21 from :27", "stuck at barrier :21 from :25"])
        self.click(".chip.marked")
        self.assertEqual(self.get_texts(".highlighted .number"), ["21", "27"])

    def test_a_history_marks_the_racing_accesses(self) -> None:
        self.open_report("run findings.cl --kernel buried --global 2 --local 2")
        self.assertEqual(self.get_texts(".history .marked"),
                         ["work-item 0 of group 0 writes 10 to n[0] (line 46) race",
                          "work-item 1 of group 0 reads n[0] and gets 10 (line 48) race"])
        self.assertEqual(self.get_texts(".history .skipped"), ["⋯ 6 more ⋯"] * 2)

    def test_a_focused_step_is_never_hidden(self) -> None:
        self.open_report(REDUCE, width=PHONE_WIDTH)
        self.click("input[value=all]")
        self.click(".chip.marked")
        visited = set()
        for key in Keys.LEFT * 5 + Keys.DOWN * 12 + Keys.RIGHT * 3 + Keys.UP * 3:
            self.press_keys(key)
            visited.add(self.browser.switch_to.active_element.id)
            self.assertEqual(self.run_script(FIND_HIDDEN_STEPS, ":focus"), [])
        self.assertGreater(len(visited), 15)

    def test_tab_reaches_every_control(self) -> None:
        self.open_report("run pictures.cl --kernel patch --global 200x200 --local 8x8")
        self.run_script("""
          window.reached = new Set();
          window.getTabStop = (node) => node.closest(".lanes, .grid, .radio-group") ?? node;
          addEventListener("focusin", ({ target }) => reached.add(getTabStop(target)));
        """)
        self.click("#theme")
        self.press_keys(*[Keys.TAB] * 16)
        self.assertEqual(self.run_script("""
          return [...document.querySelectorAll("button, input, summary, canvas")]
            .filter((node) => !reached.has(getTabStop(node))).map((node) => node.outerHTML);
        """), [])
        before = self.get_texts(".history b")
        self.find_all("canvas")[0].send_keys(Keys.ARROW_DOWN, Keys.ARROW_DOWN)
        self.assertNotEqual(self.get_texts(".history b"), before)

    def test_raced_pixel_opens_history(self) -> None:
        self.open_report("run pictures.cl --kernel patch --global 256x256 --local 16x16"
                         " --arg img=random:65536")
        canvas = self.find_all("canvas")[0]
        self.run_script("arguments[0].scrollIntoView({block: 'center'})", canvas)
        for x, y in ((181, 125), (183, 125), (161, 111)):
            ActionChains(self.browser).move_to_element_with_offset(canvas, x - 128, y - 128).click().perform()
            self.assertIn("raced on", self.get_texts(".history")[0])
            self.assertEqual(len(self.find_all(".history .race-label")), 2)
            row, column = divmod(int(self.get_texts(".history b")[0][4:-1]), 256)
            self.assertLess(abs(column - x) + abs(row - y), 6)
        ActionChains(self.browser).move_to_element_with_offset(canvas, -100, -100).click().perform()
        self.assertIn("Nearest recorded:img[", self.get_texts(".history")[0])

    def test_names_match_text_report(self) -> None:
        report = self.open_report("run pictures.cl --kernel patch --global 200x200 --local 8x8")
        self.click("input[value=groups]")
        for item in report["findings"][0]["work-items"]:
            name, group = ("{} ({}, {})".format(token, *item[key])
                           for token, key in (("work-item", "global"), ("group", "group")))
            self.assertIn(name, self.get_texts(".message")[0])
            self.assertIn(name, self.get_texts(".lane.involved"))
            self.assertIn(group, self.get_texts(".lane-header"))
            self.assertIn(group, self.get_texts(".cell .writer"))
            self.assertIn(f"{name} of {group}", self.get_texts(".history")[0])
        self.assertEqual("img" + self.get_texts(".selected .index")[0], report["findings"][0]["element"])
