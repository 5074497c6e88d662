import base64
import bz2
import gzip
import io
import json
import lzma
import re
import subprocess
import textwrap
import uuid
import zipfile
from string import ascii_uppercase
from urllib.parse import quote

import pytest
import zstandard
from hypothesis import example, given
from hypothesis import strategies as st

from recorder.model.errors import UsageError
from recorder.model.terminal import Event
from recorder.model.transcript import Step
from recorder.sharing.redaction import Redactor
from recorder.sharing.report import Replacement
from recorder.sharing.secrets.cuts import masked_events
from recorder.sharing.secrets.windows import OVERLAP, WINDOW
from recorder.store.blobs import note_secret_spans, write_blob
from tests.sharing.support import anthropic_key, gives_away, in_changing_colours, noise
from tests.support import need, write_files

KEY = anthropic_key()
HEX = "0123456789abcdef"
PASSWORD = noise(12)


def through_terminal(chunks, redactor=None):
    redactor = redactor or Redactor()
    events = [Event(n, "o", chunk) for n, chunk in enumerate(chunks)]
    redactor.learn_events(events)
    masked = list(masked_events(events, redactor.cuts_in_events(events, "terminal")))
    assert [(event.at_s, len(event.data)) for event in masked] == [(event.at_s, len(event.data)) for event in events]
    return b"".join(event.data for event in masked)


@pytest.mark.parametrize(
    ("prefix", "rest"),
    [
        ("sk-", "proj-" + noise(100)),
        ("sk-", "or-v1-" + noise(64, alphabet=HEX)),
        ("sk-", noise(48)),
        ("sk-", noise(32, alphabet=HEX)),
        ("sk-", "ant-api03-" + "A" * 60),
        ("gh", "p_" + noise(36)),
        ("gh", "p_" + "a1B2" * 9),
        ("github", "_pat_" + noise(22) + "_" + noise(59)),
        ("gl", "pat-" + noise(20)),
        ("AK", "IA" + noise(16, alphabet=ascii_uppercase)),
        ("AI", "za" + noise(35)),
        ("hf", "_" + noise(34)),
        ("xox", "b-123456789012-1234567890123-" + noise(24)),
        ("sk_", "live_" + noise(24)),
        ("npm", "_" + noise(36)),
        ("ey", f"J{noise(30)}.eyJ{noise(50)}.{noise(43)}"),
    ],
    ids=lambda part: part[:4],
)
@pytest.mark.parametrize(
    "line", ["{}", "%0A{}", "\\u0022{}", "found {}.\nNext line", "${{KEY:-{}}}", "?a=b%20{}&c", '"one\\n{}\\n"']
)
def test_key_shapes_go_and_what_is_around_them_stays(prefix, rest, line):
    assert Redactor().redact(line.format(prefix + rest)) == line.format("[REDACTED]")


@pytest.mark.parametrize(
    ("lead", "value"),
    [
        ("vendor_key = ", str(uuid.UUID(int=7**45))),
        ("pager_key: ", "u+" + noise(9) + "7_-" + noise(6)),
        ("BLOCKCHAIN_TOKEN=", noise(32, alphabet=HEX)),
        ("CURSOR_API_KEY=", noise(32, alphabet=HEX)),
        ("nextcloudToken: ", noise(32, alphabet=HEX)),
        ("MAPS_API_KEY=", noise(32, alphabet="0123456789")),
        ("00D" + noise(12) + "!", noise(50) + "." + noise(45)),
        ("", noise(52) + "JQQJ99" + noise(18) + "AZDO" + noise(4)),
    ],
)
def test_keys_that_look_like_ids_go_where_something_marks_them(lead, value):
    assert Redactor().redact(lead + value) == f"{lead}[REDACTED]"


@pytest.mark.parametrize(
    "line",
    [
        "postgres://app:{}@db.internal/main",
        "redis://:{}@localhost",
        "DB_PASSWORD={}",
        "export PGPASSWORD='{}'",
        "  password: {}\n",
        '"clientSecret": "{}",',
        'connect(user="app", password="{}")',
        "Server=db;Password={};Port=1",
        "mysql --password {} -h db",
        "<password>{}</password>",
        "curl -u admin:{} localhost",
        "Authorization: Bearer {}",
        "ACME_API_KEY={}",
        "acme_key = {}",
        "SENTRY={}\n",
        'const password: string = "{}";',
        'process.env.DB_PASSWORD || "{}"',
        "${{DB_PASSWORD:-{}}}",
        'const apiKey =\n  "{}";',
        "secret: |\n  {}\n",
        "**Password:** `{}`",
        "The API key is {}.",
        "redis-cli -h db -a {}",
        'os.environ["SERVICE_TOKEN"] = "{}"',
    ],
)
def test_a_value_is_told_by_its_context_and_removed_where_it_stands_alone_too(line):
    value = noise(24) + "7"
    assert Redactor().redact([f"then {value} again", line.format(value)]) == [
        "then [REDACTED] again",
        line.format("[REDACTED]"),
    ]


@pytest.mark.parametrize("line", ["DB_PASSWORD={}\n", "postgres://app:{}@db/main"])
def test_a_password_with_signs_in_it_goes_whole(line):
    assert Redactor().redact(line.format("p@ss/w0;rd#1")) == line.format("[REDACTED]")


@pytest.mark.parametrize("lead", ["x", "-k", "Key\x1b[0m", "\x1bM", "a_long_name_" * 9])
def test_a_key_goes_from_the_middle_of_a_word(lead):
    assert Redactor().redact(lead + KEY) == f"{lead}[REDACTED]"


@pytest.mark.parametrize("lead", ["", "K=", "KEY="])
def test_a_key_that_is_only_seen_in_base64_goes(lead):
    encoded = base64.encodebytes(f"{lead}{KEY}".encode())
    assert len(re.sub(rb"[*\n=]", b"", Redactor().redact(encoded))) <= 8


def test_keystrokes_go_since_any_could_be_a_password():
    events = [Event(0, "o", b"Password: "), Event(1, "i", b"sword"), Event(2, "i", b"fish\r")]
    masked = masked_events(events, Redactor().cuts_in_events(events, "terminal"))
    assert [event.data for event in masked] == [b"Password: ", b"*****", b"*****"]


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner", content)
    return file.getvalue()


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstandard.compress, zipped, lambda data: zipped(zipped(data))]
)
def test_an_archive_with_a_secret_goes_whole_and_any_other_stays(store, pack):
    redactor = Redactor()
    leaking, clean = pack(f"{KEY} ".encode() * 9), pack(b"nothing " * 9)
    others = [clean, clean[:-9], clean[:9], clean[:12] + bytes(30)]
    for content in (leaking, *others):
        redactor.learn_blob(store, write_blob(store, content))
    assert redactor.replace_file(leaking, "backup") == b"[REDACTED]"
    assert [redactor.replace_file(content, "other") for content in others] == others


def test_a_binary_private_key_goes_and_a_certificate_stays(tmp_path):
    def openssl(arguments):
        return subprocess.run(
            [need("openssl"), *arguments.split()], cwd=tmp_path, capture_output=True, check=True
        ).stdout

    openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout key -out certificate")
    for arguments in ("pkey -in key -outform DER", "pkcs12 -export -inkey key -in certificate -passout pass:"):
        assert Redactor().replace_file(openssl(arguments), "file") == b"[REDACTED]"
    certificate = openssl("x509 -in certificate -outform DER")
    assert Redactor().replace_file(certificate, "file") == certificate


def test_a_password_that_is_a_word_goes_only_where_it_is_the_password():
    text = "postgres://postgres:" + "postgres@db runs postgres"
    assert Redactor().redact(text) == "postgres://postgres:[REDACTED]@db runs postgres"
    assert Redactor().redact({"password": "admin", "user": "admin"}) == {"password": "[REDACTED]", "user": "admin"}


@pytest.mark.parametrize(
    "text",
    [
        f"commit {noise(40, alphabet=HEX)} sha256:{noise(64, alphabet=HEX)} {uuid.UUID(int=7**45)}",
        f'"key": "{uuid.UUID(int=7**45)}", cache_key = "{noise(32, alphabet=HEX)}"',
        f'"nextPageToken": "{noise(30)}", publicKey: "{noise(40)}", Idempotency-Key: {uuid.UUID(int=7**45)}',
        f'"integrity": "sha512-{noise(86)}=="',
        "def login(user: str, password: str = None, token: Optional[str] = None): ...",
        "connect(password=password, token=self.session.access_token, secret=read_secret(path))",
        'password = os.environ["DB_PASSWORD"]; api_key = settings.OPENAI_API_KEY',
        "DB_PASSWORD=${DB_PASSWORD}\nAPI_KEY=your-api-key-here\npassword: <password>\nPWD=/srv/app",
        '"password": "Enter your password", "max_tokens": 1234567890123456',
        "https://user:${TOKEN}@example.com http://localhost:8080/@scope/name",
        "task-runner-with-a-long-name sk-learn-style-estimator-interface risk-assessment-for-new-users",
        '"minipass": "^7.0.3", "secret": "1.2.0", GIT_ASKPASS: "echo"',
        f"Fix auth {noise(40, alphabet=HEX)}\nCOMMIT={noise(40, alphabet=HEX)}\nBUILD_ID={noise(30)}\n",
        "if password == expected_password: pass",
        '"-----BEGIN PRIVATE KEY-----" in text and text.endswith("-----END PRIVATE KEY-----")',
    ],
)
def test_hashes_ids_and_ordinary_code_stay(text):
    assert Redactor().redact(text) == text


def test_a_private_key_goes_line_by_line_wherever_its_lines_are():
    lines = [*(noise(64, seed) for seed in range(5)), noise(6) + "=="]
    fence = "-----{} RSA PRIVATE " + "KEY-----"
    pem = "\n".join([fence.format("BEGIN"), *lines, fence.format("END")])
    numbered = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(pem.split("\n")))
    for written in (pem, json.dumps(pem), numbered, textwrap.indent(pem, "+")):
        result, excerpt = Redactor().redact([written, lines[2]])
        assert not any(line in result for line in lines)
        assert (excerpt, result.count("\n")) == ("[REDACTED]", written.count("\n"))


@pytest.mark.parametrize(
    "drawn",
    [
        in_changing_colours(KEY),
        "".join(f"\x1b[5;{n}H{character}" for n, character in enumerate(KEY, 1)),
        "\r\n".join(textwrap.wrap(KEY, 40, break_on_hyphens=False)),
        "x" * 75 + " " + KEY[:4] + "\r\n" + KEY[4:84] + "\r\n" + KEY[84:],
        "".join(f"\x1b[2m│\x1b[0m {KEY[at : at + 30]:30} \x1b[2m│\x1b[0m\r\n" for at in range(0, len(KEY), 30)),
        "".join(f"\r{KEY[:end]}" for end in range(10, len(KEY) + 10, 10)),
        f"\x1b]8;;https://example.com/?k={KEY}\x1b\\link\x1b]8;;\x1b\\",
        json.dumps(in_changing_colours(KEY)),
    ],
    ids=["colours", "moves", "wrapped", "wrapped in its prefix", "boxed", "redrawn", "link", "colours in JSON"],
)
def test_a_key_goes_however_it_is_drawn(drawn):
    data = f"before\r\n{drawn}\r\nAfter".encode()
    result = through_terminal([bytes([byte]) for byte in data])
    assert result.count(b"*") >= len(KEY)
    assert not gives_away(result, KEY)
    assert result.startswith(b"before") and result.endswith(b"\r\nAfter")
    assert result.count(b"\x1b") == data.count(b"\x1b")
    assert not gives_away(Redactor().redact(data), KEY)


@given(
    st.lists(
        st.sampled_from([KEY, in_changing_colours(KEY), f"password={PASSWORD}", "/home/ada", "é", "\x1b[1", " ", "\n"])
    ),
    st.lists(st.integers(0, 2000)),
)
@example(parts=["\x1b[1", KEY], cuts=[])
@example(parts=["\x1b[1", in_changing_colours(KEY)], cuts=[])
def test_chunking_makes_no_difference(parts, cuts):
    data = " ".join(parts).encode()
    edges = [0, *sorted(cuts), len(data) + 2000]
    chunks = [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    whole = through_terminal([data], Redactor(home="/home/ada"))
    assert through_terminal(chunks, Redactor(home="/home/ada")) == whole
    assert not gives_away(whole, KEY)


@pytest.mark.parametrize("at", [WINDOW - 40, WINDOW, WINDOW + 1, WINDOW + OVERLAP - 40, WINDOW + OVERLAP - len(KEY)])
def test_a_key_on_the_edge_of_a_window_goes_and_is_counted_once(at):
    data = b"." * (at - 1) + b" " + KEY.encode() + b" " * 100_000
    redactor = Redactor()
    assert redactor.redact(data) == data.replace(KEY.encode(), b"[REDACTED]")
    assert redactor.report.total == 1
    assert through_terminal([data[:1000], data[1000:]]) == data.replace(KEY.encode(), b"*" * len(KEY))


@pytest.mark.parametrize(
    "event",
    [
        lambda text: {"choices": [{"delta": {"content": text}}]},
        lambda text: {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": text}},
        lambda text: {"type": "response.output_text.delta", "delta": text},
        lambda text: {"candidates": [{"content": {"parts": [{"text": text}]}}]},
    ],
)
def test_a_key_split_over_streamed_deltas_goes(event):
    def stream(text):
        return "".join(f"data: {json.dumps(event(text[at : at + 3]))}\n\n" for at in range(0, len(text), 3))

    assert Redactor().redact(stream(f"Use {KEY} now")) == stream(f"Use {'*' * len(KEY)} now")


def test_a_known_value_goes_in_its_encodings_and_json_stays_valid():
    value = f'{noise(10)}"/\\é {noise(9)}'
    redactor = Redactor(known=[value.encode()])
    assert set(json.loads(redactor.redact(json.dumps(json.dumps(value))))) <= set('"* ')
    assert redactor.redact(quote(value, "")) == "[REDACTED]"
    for lead in ("", "a", "ab"):
        assert len(redactor.redact(base64.b64encode((lead + value).encode())).replace(b"[REDACTED]", b"")) <= 7


def test_a_binary_file_keeps_its_length():
    assert Redactor().redact(b"\0\1" + KEY.encode() + b"\0\2") == b"\0\1" + b"*" * len(KEY) + b"\0\2"
    assert Redactor().redact(f"k={KEY}".encode("utf-16")).decode("utf-16") == "k=" + "*" * len(KEY)


def test_a_cut_off_key_goes_too():
    assert Redactor().redact([KEY, f"…{KEY[40:70]}…"])[1] == "…[REDACTED]…"


def test_thousands_of_keys_all_go():
    keys = [anthropic_key(seed) for seed in range(2000)]
    assert Redactor().redact(" ".join(keys)) == " ".join(["[REDACTED]"] * 2000)


def test_the_home_path():
    text = "cd /home/ada/site; ls /home/adam '/home/ada' projects/-home-ada-site"
    assert Redactor(home="/home/ada").redact(text) == "cd ~/site; ls /home/adam '~' projects/-home-***-site"
    assert through_terminal([b"/home/a", b"\x1b[1mda/x"], Redactor(home="/home/ada")) == b"/home/*\x1b[1m**/x"
    assert Redactor(home="/root").redact("</root> /srv/root /rooted /root/x") == "</root> /srv/root /rooted ~/x"


def test_named_text_goes_but_our_own_fields_keep_their_meaning():
    step = Step(kind="tool", text="Acme Corp's tool, ACME CORP; go to old", arguments={"Acme Corp": [1, "tool"]})
    redactor = Redactor(extra=["Acme Corp", "tool"])
    redacted = redactor.redact(step, "step 3")
    assert redacted.kind == "tool"
    assert redacted.text == "[REDACTED]'s [REDACTED], [REDACTED]; go to old"
    assert redacted.arguments == {"[REDACTED]": [1, "[REDACTED]"]}
    assert step.text.startswith("Acme")
    assert redactor.report.replacements == [Replacement("--redact text", "step 3", 5)]
    with pytest.raises(UsageError, match="empty"):
        Redactor(extra=[" "])


def test_values_known_from_the_environment_logins_and_the_recording(home, store, monkeypatch):
    values = [noise(24, seed) for seed in range(4)]
    monkeypatch.setenv("ACME_TOKEN", values[0])
    write_files(home, {".local/share/opencode/auth.json": json.dumps({"acme": {"refresh": values[1]}})})
    write_files(home, {".config/opencode/opencode.json": json.dumps({"options": {"apiKey": values[3]}})})
    blob = write_blob(store, f"x {values[2]}".encode())
    note_secret_spans(store, blob, [(2, 26)])
    assert Redactor().redact(values) == values
    redactor = Redactor.for_this_machine()
    redactor.learn_blob(store, blob)
    assert redactor.replace([*values, f"{home}/x"], "here") == [*["[REDACTED]"] * 4, "~/x"]
