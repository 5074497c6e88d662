import json

import pytest

from recorder.agents.registry import find_agent
from recorder.running.logins import Logins
from tests.support import write_files

NAME = ".codex/auth.json"
OLD, NEW = '{"tokens": {"refresh": "old"}}', '{"tokens": {"refresh": "new"}}'


@pytest.fixture
def logins(home, tmp_path):
    write_files(home, {NAME: OLD})
    return Logins([NAME], home, tmp_path / "home", find_agent("codex").login_to_keep)


@pytest.mark.parametrize(("written", "kept"), [(NEW, NEW), ("", OLD), ("junk", OLD), ("{}", OLD)])
def test_only_a_refresh_is_copied_back(logins, home, tmp_path, written, kept):
    write_files(tmp_path / "home", {NAME: written})
    logins.copy_back()
    assert (home / NAME).read_text() == kept


def test_a_login_that_the_user_renewed_meanwhile_stays(logins, home, tmp_path):
    write_files(tmp_path / "home", {NAME: NEW})
    (home / NAME).write_text("theirs")
    logins.copy_back()
    assert (home / NAME).read_text() == "theirs"


def test_a_link_out_of_the_sandbox_is_not_followed(logins, home, tmp_path):
    write_files(home, {"other.json": NEW})
    (tmp_path / "home/.codex").mkdir(parents=True)
    (tmp_path / "home" / NAME).symlink_to(home / "other.json")
    logins.copy_back()
    assert (home / NAME).read_text() == OLD


def test_clines_new_token_is_kept_but_not_the_model_of_the_run():
    def saved(model, token):
        return json.dumps({"providers": {"cline": {"settings": {"model": model, "auth": {"refreshToken": token}}}}})

    keep = find_agent("cline").login_to_keep
    assert keep(saved("mine", "a").encode(), saved("tried", "a").encode()) == saved("mine", "a").encode()
    assert json.loads(keep(saved("mine", "a").encode(), saved("tried", "b").encode())) == json.loads(saved("mine", "b"))
