"""The options, reports and exceptions of run, explore, explain and check."""

import doctest
import gc
import html
import pickle
import re
import subprocess
import tempfile

import numpy as np
import pytest

import clsim

SHIFT = """kernel void shift(global int* data) {
    int i = get_global_id(0);
    data[i] = data[i + 1]; // </iframe><script>
}"""


@pytest.fixture
def shift(write_kernel):
    return dict(file=write_kernel(SHIFT), global_size=2, local_size=1, args={"data": np.int32([1, 2, 3])})


def test_report_matches_command_line_output(project_root):
    file = project_root / "examples/neighbour.cl"
    report = clsim.run(file, global_size=10, local_size=2)
    command = [clsim.program(), "run", file, "--global=10", "--local=2"]
    assert str(report) == subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    assert (report.kernel, report.global_size, report.local_size) == ("neighbour", (10,), (2,))

    [finding] = report.errors
    assert (finding.kind, finding.count, finding.element) == ("uninitialized", 5, "sums[2]")
    assert finding.text.startswith(f"{finding.locations[0]}: error: {finding.message}")
    assert finding.text in report.text
    assert finding.work_items[0].global_id == (2, 0, 0)
    assert report.unpredictable["left"].tolist() == [True, False] * 5
    with pytest.raises(AssertionError, match="nothing in this work-group has written it"):
        report.assert_clean()


def test_unpredictable_mask_has_input_shape(write_kernel):
    file = write_kernel("kernel void k(global int2* p) { local int2 unset; p[1].y = unset.x; }")
    report = clsim.run(file, global_size=1, args={"p": np.zeros((2, 2), "i4")})
    assert report.unpredictable["p"].tolist() == [[False, False], [False, True]]


def test_deadlock_is_not_clean_with_checks_disabled(write_kernel):
    file = write_kernel("kernel void k(global int* p) { while (!atomic_add(p, 0)); }")
    report = clsim.run(file, global_size=1, args={"p": [0]}, checks="none")
    assert (report.status, report.findings, report.is_clean) == ("deadlock", (), False)


def test_options_are_keywords(write_kernel, shift, tmp_path):
    file = write_kernel('kernel void k() { printf("%d %d %d\\n", A, B, (int)get_global_id(1)); }', "-k.cl")
    launch = {"global_size": np.array([1, 1]), "offset": (0, 7), "warp": None}
    assert clsim.run(file, **launch, D={"A": 4, "B": None}, options="").printf == "4 1 7\n"
    assert clsim.run(file, **launch, options=["-DA=2", "-D", "B=3"]).printf == "2 3 7\n"

    assert not clsim.run(**shift, checks=["data-race", "deadlock"]).is_clean
    assert clsim.run(**shift, ignore=["data-race", "deadlock"]).suppressed == 1
    shift["local_size"] = 2
    assert clsim.run(**shift, warp=2, assume_lockstep=True, save=tmp_path / "a.clrun").is_clean
    assert not clsim.run(tmp_path / "a.clrun", assume_lockstep=False).is_clean


def test_baseline_hides_recorded_findings(shift, tmp_path):
    assert not clsim.run(**shift, write_baseline=tmp_path / "known").is_clean
    assert clsim.explore(**shift, baseline=tmp_path / "known").is_clean


@pytest.mark.parametrize(
    "source, options, error, message",
    [
        ("kernel void k() { oops; }", {}, clsim.CompileError, "k.cl:1:19: error: use of undeclared"),
        ("#warning hm\nkernel void k(int n) {}", {"args": {"m": 1}}, clsim.InputError, "^--arg: .* 'm'"),
        ("kernel void k() {}", {"wrap": 32}, clsim.InputError, "warp"),
        ("kernel void k() {}", {"warp": [32, 64]}, clsim.InputError, "32,64"),
        ("kernel void k() {}", {"format": "text"}, clsim.InputError, "no option 'format' in Python"),
        ("kernel void k(pipe int p) {}", {"options": "-cl-std=CL2.0"}, clsim.NoVerdictError, "pipe"),
    ],
)
def test_invalid_or_unsupported_input_raises(write_kernel, source, options, error, message):
    with pytest.raises(error, match=message) as raised:
        clsim.run(write_kernel(source), global_size=1, **options)
    assert raised.type is error


def test_rejects_source_text_and_missing_program(monkeypatch):
    with pytest.raises(clsim.InputError, match="not its text"):
        clsim.run(SHIFT, global_size=1)
    monkeypatch.setenv("CLSIM_PROGRAM", "nowhere")
    with pytest.raises(clsim.NoVerdictError, match="cannot find the program 'nowhere'"):
        clsim.run("k.cl", global_size=1)


@pytest.mark.parametrize("option", ["--with-text", "--arrays=results"])
def test_json_options_require_json_format(shift, option):
    command = [clsim.program(), "run", shift["file"], "--global=1", option]
    process = subprocess.run(command, capture_output=True)
    assert process.returncode == 2 and b"needs --format json" in process.stderr


def test_log_contains_compiler_warnings(write_kernel):
    assert "warning: hm" in clsim.run(write_kernel("#warning hm\nkernel void k() {}"), global_size=1).log


def test_each_outcome_replays(shift):
    report = clsim.explore(**shift)
    assert report.exhaustive and report.text.startswith("2 outcomes")
    assert [outcome.buffers["data"].tolist() for outcome in report.outcomes] == [[2, 3, 3], [3, 3, 3]]
    assert clsim.run(**shift, replay=report.outcomes[1].replay).buffers["data"].tolist() == [3, 3, 3]
    assert report.findings[0].text in report.text


@pytest.mark.parametrize("saw", [np.int32([3, 3, 3]), [3, None], np.ma.masked_less([3, 0], 1), "3,*"])
def test_explain_reproduces_observed_values(shift, saw):
    report = clsim.explain(**shift, saw={"data": saw})
    assert report.found and report.story
    assert clsim.run(**shift, replay=report.replay).buffers["data"].tolist() == [3, 3, 3]


def test_explain_reports_unreachable_values(shift):
    assert not clsim.explain(**shift, saw={"data": [9]}, runs=10).found


def test_check_finding_replays_after_report_is_collected(project_root):
    args = {"data": np.arange(64), "n": "any:1:65"}
    files = [project_root / "tests/cases/inputs/ragged_count.cl"]
    report = clsim.check(files, global_size=64, local_size=16, args=args)
    assert report.coverage == clsim.Coverage(lines=7, reached=7, unreached=())
    [finding] = report.findings
    del report
    gc.collect()
    assert clsim.run(finding.file, replay=finding.replay).findings[0].fingerprint == finding.fingerprint


def test_report_removes_temp_files_and_pickles(shift, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    copy = pickle.loads(pickle.dumps(clsim.run(**shift)))
    assert list((tmp_path / "temporary").iterdir()) == []
    assert copy.buffers["data"].tolist() == [2, 3, 3] and copy._repr_html_().startswith("<pre>")


@pytest.mark.parametrize("command", [clsim.run, clsim.explore, clsim.check])
def test_notebook_html_embeds_escaped_page(shift, tmp_path, command):
    report = command(**shift, html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    (tmp_path / "page.html").unlink()
    rendered = report._repr_html_()
    assert html.unescape(re.search('srcdoc="([^"]*)"', rendered)[1]) == page
    assert rendered.count("</iframe>") == 1 and "<script" not in rendered
    assert not (tmp_path / "page.html").exists()


def test_notebook_html_falls_back_to_text_after_source_changes(shift):
    report = clsim.run(**shift)
    shift["file"].write_text(SHIFT.replace("i + 1", "i"))
    assert report._repr_html_() == f"<pre>{html.escape(report.text)}</pre>"


def test_manual_examples_pass_doctest(project_root, monkeypatch):
    monkeypatch.chdir(project_root)
    examples = re.findall(r"```pycon\n(.*?)```", (project_root / "docs/python.md").read_text(), re.DOTALL)
    test = doctest.DocTestParser().get_doctest("\n".join(examples), {}, "docs/python.md", None, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted and not failed
