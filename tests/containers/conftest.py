import pytest

from tests.containers.support import containers_left, import_base_image, own_engine


@pytest.fixture(scope="session")
def engine_settings(tmp_path_factory):
    with own_engine() as variables:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in {**variables, "HOME": str(tmp_path_factory.mktemp("home"))}.items():
                patch.setenv(name, value)
            import_base_image(tmp_path_factory.mktemp("image"))
        yield variables


@pytest.fixture
def engine(engine_settings, monkeypatch, tmp_path):
    """Also holds every test to leaving no container behind."""
    for name, value in engine_settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    yield
    assert containers_left() == []
