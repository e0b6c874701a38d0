"""Every value in a lane, a cell or a history is correct."""

import re
import sys
from typing import Any

from browser_case import TEST_DIR, BrowserTestCase


def parse_numbers(text: str) -> list[float | None]:
    return [None if token == "?" else float(token) for token in re.findall(r"[^\s(){},]+", text)]


class ValuesTest(BrowserTestCase):
    def run_kernel(self, kernel: str, options: str) -> list[str]:
        """Asserts that every cell matches the JSON report, and returns the text of each timeline step."""
        self.assert_cells_equal(self.open_report(f"run values.cl --kernel {kernel} {options}"))
        return self.get_texts(".chip")

    def assert_cells_equal(self, report: Any) -> None:
        titles = self.get_texts(".cell", "title")
        for name, buffer in report["buffers"].items():
            cells = [re.match(rf"{name}[\[(].*? is ([^;]*)", title) for title in titles]
            values = [number for cell in cells if cell for number in parse_numbers(cell[1])]
            self.assertEqual(values, buffer["values"], name)
        self.assertEqual(self.get_texts(".cell .value"), [re.split(" is |;", title)[1] for title in titles])

    def get_cell_texts(self, name: str) -> list[str]:
        return self.get_texts(f".cell[title^='{name}'] .value")

    def test_vectors_and_structs_written_in_parts(self) -> None:
        steps = self.run_kernel("parts", "--global 4 --local 4")
        self.assertEqual(self.get_cell_texts("t["), ["(1, 9, 3, 4)"] * 4)
        self.assertEqual(self.get_cell_texts("s["), ["{7, 2.5}"] * 4)
        self.assertEqual(steps[:6], ["write s[0].a = 7", "write s[0].b = 2.5", "write t[0] = (1, 2, 3, 4)",
                                     "write t[0].y = 9", "read t[0] → (1, 9, 3, 4)",
                                     "write out[0] = (1, 9, 3, 4)"])
        self.assertIn("writes 9 to t[0].y", self.open_history(".cell[title^='t[0]']"))

    def test_padding_and_uninitialized_members(self) -> None:
        steps = self.run_kernel("padded", "--global 1")
        self.assertIn("write own.at = (2, 3, 4)", steps)
        self.assertIn("write out[0] = {1, 2, 3, 4, 5, 6}", steps)
        self.assertEqual(self.get_cell_texts("half_done"), ["(?, 8)"])
        self.assertEqual(self.get_texts(".uninitialized .value"), ["(?, 8)"])
        self.assertEqual(self.find_all(".chip.uninitialized, .cell.uninitialized-read"), [])

    def test_accesses_across_and_within_elements(self) -> None:
        steps = self.run_kernel("spans", "--global 1 --arg d=range:9 --arg v=zeros:2 --arg words=zeros:2"
                                         " --arg table=5,6,7")
        self.assertEqual(steps, ["read d[1..4] → (1, 2, 3, 4)", "write d[5..8] = (1, 2, 3, 4)",
                                 "write v[0].z..v[1].y = (1, 2, 3, 4)", "read table[2] → 7",
                                 "write byte 1 of words[1] = 0x07", "end"])
        self.assertIn("writes 3 to d[7], as part of d[5..8]", self.open_history(".cell[title^='d[7]']"))
        self.assertIn("writes (3, 4) to v[1].x..v[1].y", self.open_history(".cell[title^='v[1]']"))
        self.assertIn("reads table[2] and gets 7", self.open_history(".cell[title^='table[2]']"))

    def test_race_is_shown_on_overlapping_bytes(self) -> None:
        self.run_kernel("overlap", "--global 2 --local 2")
        self.assertEqual(self.get_texts(".chip.marked"),
                         ["write d[3] = 4 of d[0..3]", "write d[3] = 1 of d[3..6]"])
        self.assertEqual(self.get_texts(".cell.raced .index"), ["[3]"])

    def test_atomics(self) -> None:
        steps = self.run_kernel("atomics", "--global 1 --arg n=2,")
        self.assertEqual(steps, ["atomic n[0]: 2 → 7", "atomic n[0]: 7", "end"])
        self.assertIn("calls atomic_add on n[0], and finds 2 and stores 7", self.open_history(".cell"))

    def test_asynchronous_copies(self) -> None:
        steps = self.run_kernel("copies", "--global 2 --local 2 --arg in=range:8")
        self.assertEqual(self.get_cell_texts("tile"), ["4", "5", "6", "7"])
        self.assertIn("asynchronous copy", self.get_texts(".lane"))
        self.assertIn("write tile[1][0] = 6", steps)
        self.assertIn("read tile[1][1] → 7", steps)
        self.assertEqual(self.find_all(".blocked"), [])

    def test_images(self) -> None:
        image = "image:2x2:rgba-unsigned_int8:zeros"
        steps = self.run_kernel("pixels", f"--global 2x2 --arg in={image} --arg out={image}")
        self.assertIn("write out(1, 1) = (0, 1, 0, 1)", steps)
        self.assertEqual(len(self.find_all(".chip.invalid")), 2)

    def test_image_race_across_buffer_only_barrier(self) -> None:
        self.run_kernel("relay", "--global 2 --options=-cl-std=CL2.0 --arg img=image:2x1:r-signed_int32")
        self.assertEqual(self.get_texts(".chip.marked"), ["write img(0) = 7", "read img(0) → 7"])
        self.assertEqual(self.get_texts(".cell.raced .index"), ["(0)"])

    def test_aliased_buffer_arguments(self) -> None:
        steps = self.run_kernel("twice", "--global 1 --arg a=zeros:2 --arg b=same:a")
        self.assertEqual(steps, ["write a[0] = 3", "read b[0] → 3", "write b[1] = 4", "end"])
        self.assertIn("writes 3 to b[0], as part of a[0]", self.open_history(".cell[title^='b[0]']"))

    def test_show_as_changes_element_type(self) -> None:
        steps = self.run_kernel("twice", "--global 1 --arg a=zeros:1 --arg b=zeros:2 --show-as a=short")
        self.assertEqual(steps[0], "write a[0..1] = (3, 0)")

    def test_out_of_bounds(self) -> None:
        steps = self.run_kernel("past_the_end", "--global 4 --arg out=zeros:4")
        self.assertEqual(steps[-2:], ["write out[4] out of bounds", "end"])
        self.assertEqual(self.get_texts(".chip.marked"), ["write out[4] out of bounds"])
        self.assertEqual(self.get_texts(".lane.involved"), ["work-item 3"])

    def test_checks_off(self) -> None:
        steps = self.run_kernel("past_the_end", "--global 4 --arg out=zeros:4 --checks none")
        self.assertEqual(self.get_texts("h1"), ["past_the_end: no findings, but not everything was checked"])
        self.assertIn("out of bounds", steps[-2])
        self.run_kernel("past_the_end", "--global 4 --arg out=zeros:4 --checks data-race")
        self.assertEqual(self.get_texts("h1"), ["past_the_end: no findings, but not everything was checked"])
        self.assertIn("only these checks were on: data-race", self.get_texts(".caveats li"))

    def test_local_init_modes(self) -> None:
        for start, read, copies in (("poison", "?", "10 ? ? ? 11 ? ? ? 12"),
                                    ("zero", "0", "10 0 0 0 11 0 0 0 12"),
                                    ("stale", "10", "10 ? ? 10 11 ? 10 11 12")):
            with self.subTest(start):
                steps = self.run_kernel("leftovers", f"--global 3 --local 1 --local-init {start}"
                                                     " --resident-groups 1 --checks none")
                self.assertEqual(steps[-3:-1], [f"read t[0] → {read}", f"write out[2] = {read}"])
                self.assertEqual(self.get_cell_texts("t["), copies.split())

    def test_sub_buffers_and_padded_rows(self) -> None:
        self.open_exec_report([], [sys.executable, str(TEST_DIR / "views.py")])
        self.assertEqual(self.get_texts(".chip")[:3], ["read part[1] → 33", "write whole[0] = 33", "end"])
        self.assertIn("reads whole[33] and gets 33, as part of part[1]",
                      self.open_history(".cell[title^='whole[33]']"))
        self.assertEqual(self.get_cell_texts("part"), ["32", "33"])
        self.click(".finding", 1)
        self.assertEqual(self.get_cell_texts("rows"), ["0", "1", "16", "17"])
        self.assertIn("read rows(1, 1) → 17", self.get_texts(".chip"))
