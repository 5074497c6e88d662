from recorder.model.credentials import credential_values, without_secrets
from tests.support import write_files

VALUE = "0123456789abcdefghij"


def test_secrets_are_withheld_unless_named():
    plain = {
        "PATH": "/bin",
        "GIT_AUTHOR_NAME": "x",
        "TOKENIZERS_PARALLELISM": "1",
        "KEYBOARD": "x",
        "https_proxy": "http://a:b@c",
    }
    secret = {"ACME_API_KEY": "x", "NPM_TOKEN": "x", "DATABASE_URL": "postgres://a:b@c/d", "MINE": "gh" + f"p_{VALUE}"}
    assert without_secrets(plain | secret) == plain
    assert set(without_secrets(secret, allowed={"NPM_TOKEN"})) == {"NPM_TOKEN"}


def test_values_to_mask_come_from_variables_and_files(tmp_path):
    environment = {
        "A_KEY": f"a{VALUE}",
        "SHORT_KEY": "short",
        "SSH_AUTH_SOCK": f"/tmp/{VALUE}",
        "CONFIG": f'{{"apiKey": "b{VALUE}", "token": "{{env:SOME_LONG_VARIABLE}}"}}',
        "DATABASE_URL": f"postgres://a:c{VALUE}@c/d",
    }
    write_files(
        tmp_path, {"auth": f'{{"refresh_token": "d{VALUE}", "id": "x{VALUE}"}}\nenv_key = "SOME_LONG_VARIABLE"'}
    )
    values = credential_values(environment, [tmp_path / "auth", tmp_path / "missing"])
    assert values == [f"{letter}{VALUE}".encode() for letter in "abcd"]
