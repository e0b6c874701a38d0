"""Tests `pytest --clsim` by running it on suite.py."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import clsim


@pytest.fixture
def run_suite(pytester, monkeypatch):
    pytester.makepyfile(test_suite=Path(__file__).with_name("suite.py").read_text())
    # A machine with a GPU may have this set; the plugin must override it.
    monkeypatch.setenv("PYOPENCL_TEST", "nvidia")
    return lambda *args: pytester.runpytest_subprocess("-p", "pytest_clsim", *args)


@pytest.mark.parametrize("workers", [0, 2])
def test_each_finding_fails_the_test_that_caused_it(run_suite, workers):
    result = run_suite("--clsim", f"-n{workers}", "--junitxml=junit.xml")
    cases = list(ElementTree.parse("junit.xml").iter("testcase"))
    failures = {case.get("name"): (case[0].tag, case[0].text) for case in cases if len(case)}
    assert {name: tag for name, (tag, _) in failures.items()} == {
        "test_racy": "failure",
        "test_racy_again": "failure",
        "test_raises_exception": "failure",
        "test_teardown": "error",
        "test_skips_after_race": "failure",
        "test_expected_failure": "skipped",
        "test_expects_another_exception": "failure",
        "test_unsupported": "failure",
        "test_skips_unsupported": "skipped",
        "test_invalid_api_call": "failure",
        "test_child": "failure",
        "test_unittest": "failure",
    }
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert "p[0] += 1" in failures["test_racy_again"][1] and "[data-race]" in failures["test_racy_again"][1]
    assert "raised by the test" in failures["test_raises_exception"][1]
    assert "[out-of-bounds]" in failures["test_raises_exception"][1]
    assert "--ignore api" in failures["test_invalid_api_call"][1]
    assert "no verdict" in failures["test_unsupported"][1]
    result.stdout.fnmatch_lines(["*= clsim =*", "test_suite.py::test_warning:", "*warning:*[[]arithmetic]"])
    result.stdout.fnmatch_lines(["clsim:   racy * 7 launches *", "clsim: checked 4 kernels*, 1 warning*"])


def test_baseline_reports_only_new_findings(run_suite, pytester):
    run_suite("--clsim-write-baseline=known", "-n2", "-k", "racy")
    recorded = Path("known").read_text()
    assert "racy data-race error" in recorded
    run_suite("--clsim-write-baseline=known", "-x", "-k", "raises_exception or clean")
    assert Path("known").read_text() == recorded

    pytester.makeini("[pytest]\nclsim_options =\n  --warp 32  # As on our GPU.\n  --baseline known")
    os.chdir(pytester.mkdir("elsewhere"))
    result = run_suite("--clsim", "..", "-k", "racy or child")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*1 in the baseline", "FAILED *::test_child*"])


def test_options_affect_device_and_verdict(run_suite):
    result = run_suite("--clsim-like=amd-gcn", "--clsim-options=--min-launches 1", "-s", "-k", "device")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*warp 64", "clsim: no verdict: --min-launches asks for 1*"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_error_outside_tests_fails_session(run_suite, monkeypatch):
    monkeypatch.setenv("LAUNCH_ON_IMPORT", "racy")
    result = run_suite("--clsim", "-n1", "-k", "clean")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["outside any test:", "*[[]data-race]"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED


def test_rejects_invalid_option_before_running_tests(run_suite):
    result = run_suite("--clsim-warp=3")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*--warp*power of two*"])


def test_plugin_is_inactive_without_option(pytester):
    pytester.makepyfile("""
        import os, sys
        def test():
            assert "clsim" not in sys.modules and "CLSIM_OPTIONS" not in os.environ
    """)
    pytester.runpytest_subprocess("-p", "pytest_clsim").assert_outcomes(passed=1)


def test_feed_keeps_schema_1_keys(tmp_path, project_root):
    command = [clsim.program(), "exec", "--feed=feed", "--min-launches=9", "--", sys.executable]
    subprocess.run([*command, project_root / "examples/hosts/smooth.py", "--in-place"], cwd=tmp_path)
    first, *repeats, last = map(json.loads, (tmp_path / "feed").read_text().splitlines())
    assert len(repeats) == 4
    sample = Path(__file__).with_name("format-1.feed")
    finding, refusal = map(json.loads, sample.read_text().splitlines())
    assert first["schema"] == 1 and first["finding"].keys() >= finding["finding"].keys()
    assert first["finding"]["fingerprint"] == finding["finding"]["fingerprint"]
    assert last.keys() == refusal.keys()
