"""Tests the wheel in a new virtual environment outside the checkout."""

import os
import re
import shutil
import subprocess
import venv

import pytest


@pytest.fixture(scope="module")
def run_shell(tmp_path_factory, project_root):
    home = tmp_path_factory.mktemp("home")
    make_wheel = project_root / "tools/make-wheel"
    subprocess.run([make_wheel, "--stored", os.environ["CLSIM_BUILD"], home], check=True)
    # NumPy, PyOpenCL and pytest come from the system's site-packages.
    venv.create(home / "env", system_site_packages=True, symlinks=True, with_pip=True)
    shutil.copytree(project_root / "examples", home / "examples")

    def run(command):
        env = {"PATH": f"{home}/env/bin", "HOME": home}
        return subprocess.run(command, shell=True, cwd=home, env=env, stdout=subprocess.PIPE, text=True)

    assert run("python -m pip install --no-compile --no-index clsim-*-py3-none-linux_*.whl").returncode == 0
    yield run
    shutil.rmtree(home)


def test_readme_example_prints_documented_output(run_shell, project_root):
    [example] = re.findall(r"```python\n(.*?)```", (project_root / "README.md").read_text(), re.DOTALL)
    expected = re.findall(r"^print\(.*\) +# (.*)", example, re.MULTILINE)
    assert expected and run_shell(f"python <<'END'\n{example}END").stdout.splitlines() == expected


def test_pytest_fails_exactly_the_racy_test(run_shell):
    process = run_shell("python -m pytest --clsim -rA examples/pytest")
    assert re.findall(r"^(PASSED|FAILED|ERROR) \S+::(\w+)", process.stdout, re.MULTILINE) == [
        ("PASSED", "test_atomically"),
        ("FAILED", "test_plainly"),
    ]
    assert process.returncode == 1 and "[data-race]" in process.stdout


def test_wheel_bundles_executable_and_libraries(run_shell):
    assert run_shell("clsim run examples/neighbour.cl --global 10 --local 2").returncode == 1
    libraries = run_shell("/usr/bin/ldd env/lib/*/site-packages/clsim/prefix/bin/clsim").stdout
    for name in ("libclsim", "libfmt", "libsleef"):
        assert re.search(rf"{name}\.so\S* => \S+/site-packages/clsim/prefix/", libraries)
