import pytest

from tests.support import need_sandbox


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    need_sandbox()
    monkeypatch.chdir(tmp_path)
