"""Each command's HTML report agrees with its JSON report."""

import json
import os

from selenium.webdriver import ActionChains, Keys

from browser_case import ROOT, SEEDS, BrowserTestCase

RECUR = f"{SEEDS}/neighbour_recurrence.cl --kernel recur --global 10 --arg in=range:10 --arg total=zeros:10"
TALLY = (f"{SEEDS}/barrier_is_not_global.cl --kernel tally --global 2 --local 1"
         " --arg counts=zeros:2 --arg seen=zeros:8 --arg rounds=4")


class RunTest(BrowserTestCase):
    def test_neighbour_in_local(self) -> None:
        self.open_report(f"run {SEEDS}/neighbour_in_local.cl --kernel neighbour --global 10 --local 2"
                         " --arg left=zeros:12 --arg in=range:12 --arg own=zeros:12")
        self.select_finding("uninitialized", {11})
        self.assertIn("read sums[2] → ?", self.get_texts(".chip.marked"))
        self.assertIn("gets a value that nothing wrote (line 11)",
                      self.open_history(".cell.uninitialized-read"))

    def test_neighbour_recurrence(self) -> None:
        self.open_report(f"run {RECUR} --local 1")
        self.select_finding("data-race", {10})
        self.assertEqual(sorted(self.get_texts(".chip.marked .verb")), ["read", "write"])
        self.assertEqual(len(self.find_all(".connector")), 1)
        first, second = (chip.rect["x"] for chip in self.find_all(".chip.marked"))
        self.assertLess(first, second, "the first read is joined, not the one after the barrier")
        self.assertIn("work-item 0 of group 0 reads total[1]", self.open_history(".cell.raced"))

    def test_barrier_in_both_branches(self) -> None:
        self.open_report(f"run {SEEDS}/barrier_in_both_branches.cl --kernel open_gap --global 8 --local 8"
                         " --arg out=zeros:8 --arg list=local:9 --arg position=2")
        self.select_finding("barrier-divergence", {10, 13})
        self.assertEqual([text[-2:] for text in self.get_texts(".chip.blocked")], ["13"] * 3 + ["10"] * 5)
        self.assertIn("writes 0 to list[0]", self.open_history(".cell[title^='list']"))

    def test_barrier_is_not_global(self) -> None:
        self.open_report(f"run {TALLY}")
        self.select_finding("data-race", {13, 17})
        self.assertEqual(sorted(self.get_texts(".chip.marked .verb")), ["atomic", "read"])
        self.assertIn("counts[1] ends as 500; raced on", self.open_history(".cell.raced"))

    def test_local_scalar_overwritten(self) -> None:
        self.open_report(f"run {SEEDS}/local_scalar_overwritten.cl --kernel split --global 128 --local 64"
                         " --warp 32 --arg out=zeros:2 --arg total=1")
        self.select_finding("data-race", {9, 11})
        self.assertIn("group 0, warp 0", self.get_texts(".lane-header"))
        self.assertIn("share in group 0's copy", self.open_history(".cell.raced"))

    def test_million_items(self) -> None:
        self.open_report("run pictures.cl --kernel ripples --global 1024x1024 --local 16x16")
        self.select_finding("data-race", {7, 9})
        self.assertEqual(len(self.find_all("canvas")), 1)
        self.assertEqual(len(self.find_all(".chip.marked")), 2)
        self.assertIn("image[614900]", self.open_history(".cell.raced"))

    def test_explanation(self) -> None:
        self.open_report(f"explain {RECUR} --local 1 --saw total=36,36,35,33,30,26,21,15,8,0")
        self.assertTrue(self.find_all(".conclusion"))
        self.assertTrue(self.find_all(".cell[title^='total[0] is 36']"))

    def test_difference_from_a_device(self) -> None:
        self.open_report(f"diff {TALLY} --against ../gpu-diff/recordings/tally.clrec")
        self.assertIn("mismatch", self.get_texts(".conclusion")[0])
        self.assertIn("on the device", self.open_history(".cell.differs"))

    def test_keyboard_and_theme(self) -> None:
        self.run_clsim(f"run {RECUR} --local 1 --save {self.temp_dir}/saved.clrun")
        self.open_report("replay saved.clrun", self.temp_dir)
        self.find_all(".cell")[0].send_keys(Keys.ARROW_RIGHT, Keys.ENTER)
        self.assertIn("total[1] ends as 1", "".join(self.get_texts(".history")))
        light = self.find_all("body")[0].value_of_css_property("background-color")
        self.find_all("#theme")[0].send_keys(Keys.ENTER)
        self.assertNotEqual(self.find_all("body")[0].value_of_css_property("background-color"), light)

    def test_markup_is_escaped(self) -> None:
        markup = "</script><!--<img src=x onerror=console.error(1)>{0}&amp;"
        (self.temp_dir / "<i>.cl").write_text(f'kernel void k() {{ printf("{markup}"); }} // {markup} é\n')
        self.open_report("run <i>.cl --global 1", self.temp_dir)
        self.assertEqual(self.get_texts("#printed pre"), [markup])
        self.assertEqual(self.get_texts(".file"), ["<i>.cl"])
        self.assertTrue(self.get_texts(".line code")[0].endswith(f"{markup} é"))
        self.assertEqual(self.find_all("img, i"), [])


class SearchTest(BrowserTestCase):
    def copy_and_paste(self, selector: str, index: int = 0) -> str:
        self.click(selector, index)
        self.run_script("window.box = document.createElement('textarea');"
                        " document.body.append(box); box.focus()")
        ActionChains(self.browser).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()
        return self.run_script("box.remove(); return box.value")

    def rerun(self, command: str) -> dict:
        self.assertTrue(command.startswith("clsim run "), command)
        return json.loads(self.run_clsim(f"{command.removeprefix('clsim')} --format json"))

    def get_cell_values(self, buffer: str) -> list[float]:
        return [float(text) for text in self.get_texts(f".cell[title^='{buffer}['] .value")]

    def test_outcomes(self) -> None:
        outcomes = self.open_report(f"explore {RECUR} --local 5 --runs 50")["outcomes"]
        names = [f"outcome {number}" for number in range(1, 9)]
        self.assertEqual(self.get_texts("#outcomes th[scope=col]"), names)
        self.assertTrue(self.find_all("#outcomes td.other"))
        selected = names.index(self.get_texts(".outcome.drawn b")[0])
        self.assertEqual(self.get_cell_values("total"), outcomes[selected]["buffers"]["total"]["values"])
        for index in (7, 1):
            self.click(".outcome .draw", index)
            self.assertEqual(self.get_texts("#launch h2"), [f"Drawn below: {names[index]}"])
            self.assertEqual(self.get_cell_values("total"), outcomes[index]["buffers"]["total"]["values"])
            self.assertEqual(self.rerun(self.copy_and_paste(".outcome .copy", index))["buffers"],
                             outcomes[index]["buffers"])

    def test_reordered_accesses(self) -> None:
        self.open_report(f"explore {ROOT}/examples/message.cl --global 2 --local 1"
                         " --arg box=zeros:2 --arg seen=zeros:2 --like nvidia --checks reordering")
        self.assertEqual(self.get_texts("#launch h2"), ["Drawn below: outcome 3"])
        self.assertEqual(self.get_texts(".chip.marked.reordered"), ["atomic box[0]: 0 → 42 lands late"])
        self.assertEqual(self.get_texts(".connector-label"), ["reordered"])
        self.assertEqual(self.get_cell_values("seen"), [1, 0])

    def test_reordered_load(self) -> None:
        self.open_report("explore findings.cl --kernel swap --global 2 --like nvidia --checks reordering")
        self.assertEqual(self.get_texts(".chip.marked"), ["read t[1] → ? out of order", "write t[1] = 2"])
        self.assertIn("memory holds 2", self.get_texts(".marks li")[0])
        self.assertEqual(self.get_cell_values("t"), [1, 2])

    def test_check_draws_failing_launch(self) -> None:
        report = self.open_report("check findings.cl --kernel guarded --arg n=any:1:9"
                                  " --arg out=zeros:n --runs 300")
        replayed = self.rerun(self.copy_and_paste("#launch .copy"))
        self.assertEqual(self.get_texts(".message"), [replayed["findings"][0]["message"]])
        self.assertIn("guarded: 2 work-items", self.get_texts("#launch div")[0])
        self.assertIn("with n = 1", self.get_texts("#launch div")[0])
        self.assertEqual(self.get_texts(".chip.marked"), ["write out[1] out of bounds"])
        self.assertEqual(self.get_texts(".coverage"),
                         ["{reached} of {lines} lines reached".format(**report["coverage"])])
        self.assertEqual(self.get_texts(".unreached .number"), ["59"])

    def test_check_without_a_finding_shows_coverage(self) -> None:
        self.open_report("check findings.cl --kernel guarded --global 4 --arg n=any:0:4"
                         " --arg out=zeros:4 --runs 50")
        self.assertEqual(self.get_texts("h1"), ["guarded: no findings, but not everything was checked"])
        self.assertEqual(self.get_texts(".unreached .number"), ["59"])

    def test_coverage_of_a_run(self) -> None:
        trace = self.temp_dir / "lines.info"
        self.open_report(f"run findings.cl --kernel guarded --global 4 --arg n=2 --coverage {trace}")
        lcov = [line[3:].split(",") for line in trace.read_text().split() if line.startswith("DA:")]
        self.assertEqual(self.get_texts(".hit-count"),
                         ["not reached" if n == "0" else f"{n}×" for _, n in lcov])
        self.assertIn(["57", "3"], lcov)

    def test_baseline_hides_findings(self) -> None:
        launch = f"run {RECUR} --local 1"
        self.run_clsim(f"{launch} --write-baseline {self.temp_dir}/known")
        self.open_report(f"{launch} --baseline {self.temp_dir}/known")
        self.assertEqual(self.find_all(".finding"), [])
        self.assertIn("1 in the baseline", self.get_texts("h1")[0])


class HostTest(BrowserTestCase):
    def test_draws_launch_of_host_program(self) -> None:
        self.open_exec_report([f"--capture={self.temp_dir}"],
                              [os.environ["CLSIM_SUM_HOST"], "-DFORGET_BARRIER"])
        self.assertEqual(self.get_texts("#launch h2"), ["Drawn below: launch 1 of the program"])
        self.assertEqual(self.get_texts("#kernels li"), ["sum 1 launch"])
        self.assertEqual(len(self.find_all(".chip.marked")), 2)
        command = self.get_texts("#launch .command code")[0]
        replayed = json.loads(self.run_clsim(f"{command.removeprefix('clsim')} --format json"))
        self.assertEqual([int(text) for text in self.get_texts(".cell[title^='sums['] .value")],
                         replayed["buffers"]["sums"]["values"])

    def test_links_host_call_locations(self) -> None:
        report = self.open_exec_report([], [os.environ["CLSIM_SCENARIOS"], "largeResultReadEarly", "bug"])
        self.assertEqual(report["findings"][0]["kind"], "host-race")
        self.assertIn("result[12345]", "".join(self.get_texts(".has-finding code")))
        self.assertRegex(self.get_texts("#notes li")[1], r"line \d+ clEnqueueReadBuffer returns immediately")
        self.click("#notes button")
        self.assertIn("clEnqueueReadBuffer(", self.get_texts(".highlighted code")[0])

    def test_coverage_of_a_clean_program(self) -> None:
        self.open_exec_report([f"--coverage={self.temp_dir}/lines.info"], [os.environ["CLSIM_SUM_HOST"]])
        self.assertRegex(self.get_texts("h1")[0], "sum_host: no findings$")
        self.assertIn("256×", self.get_texts(".hit-count"))
