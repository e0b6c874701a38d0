from pathlib import Path

import pytest

pytest_plugins = ["pytester"]


@pytest.fixture(scope="session")
def project_root():
    return Path(__file__).resolve().parents[3]


@pytest.fixture
def write_kernel(tmp_path):
    def write(source, name="k.cl"):
        (tmp_path / name).write_text(source)
        return tmp_path / name

    return write
