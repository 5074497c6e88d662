"""Keys and tokens that can be told by their own look."""

import re
from collections.abc import Iterator
from itertools import accumulate, filterfalse
from string import ascii_letters, digits

from recorder.sharing.secrets.secret import Secret

# In these, @ stands for a letter or a digit and # for a hexadecimal digit.
_SHAPES = {
    "Anthropic key": r"sk-ant-[\w-]{16,}",
    "OpenRouter key": r"sk-or-[\w-]{20,}",
    "OpenAI key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}",
    "API key": r"sk-[\w-]{20,}|sk_@{32,}|gsk_@{40,}|xai-@{40,}|pplx-@{40,}|r8_@{30,}|csk-@{40,}|nvapi-[\w-]{40,}"
    r"|fw_@{24,}|tvly-[\w-]{24,}|tgp_v1_[\w-]{30,}|lsv2_\w{32,}|pcsk_\w{40,}|ABSK@{40,}|fc-#{32}|key-#{32}",
    "Hugging Face token": r"hf_@{30,}|api_org_@{30,}",
    "GitHub token": r"gh[pousr]_@{20,}|github_pat_\w{22,}",
    "GitLab token": r"gl(?:pat|ptt|rt|dt|ft|cbt|oas|soat|imt|agent|ffct)-[\w-]{20,}(?:\.\w{2}\.\w{9})?|GR1348941[\w-]{20,}",
    "AWS key": r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16}",
    "Google key": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "Slack token": r"xox[a-z](?:\.xox[a-z])?-[\w-]{15,}|xapp-\d-[\w-]{15,}",
    "Stripe key": r"sk_(?:live|test|prod)_@{16,}|rk_(?:live|test|prod)_@{16,}|whsec_@{24,}",
    "registry token": r"npm_@{36,}|pypi-Ag[\w-]{40,}|rubygems_#{48}|dckr_[po]at_[\w-]{24,}|oy2[a-z0-9]{43}|AKCp@{60,}"
    r"|cmVmd@{59}|CLOJARS_@{60}",
    "JSON web token": r"eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
    "private key": r"LS0tLS1CRUdJTi(?:BQUklWQVRF|BSU0EgUFJJ|BFQyBQUklW|BPUEVOU1NI)@{40,}",  # a PEM file in base64
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "service token": r"SG\.[\w-]{20,}\.[\w-]{30,}|SK#{32}|do[opr]_v1_#{64}|shp(?:at|ca|pa|ss)_#{32}|dapi#{32}"
    r"|hv[sb]\.[\w-]{24,}|lin_api_@{40}|ntn_@{40,}|secret_@{43}|sbp_@{40}|@{52}JQQJ\d\d@{18}AZDO@{4}|sb_secret_[\w-]{24,}|sntry[su]_\w{40,}"
    r"|ATATT3[\w-]{40,}|PMAK-[\w-]{50,}|pul-#{40}|dp\.[a-z]{2,5}\.[\w.-]{40,}|glsa_\w{32,}|glc_@{32,}|NRAK-@{27}"
    r"|sq0(?:atp|csp)-[\w-]{22,}|pscale_(?:tkn|pw|oauth)_[\w.-]{32,}|tskey-[\w-]{24,}|figd_[\w-]{40,}|xkeysib-[\w-]{64,}"
    r"|nfp_@{36,}|fo1_[\w-]{43}|ops_eyJ@{40,}|HRKU-[\w-]{36,}|atlasv1\.[\w-]{60,}|pat@{14}\.#{64}|#{32}-us\d\d?"
    r"|sq[apu]_#{40}|sgp_\w{40,}|phx_[\w-]{40,}|CFPAT-[\w-]{40,}|EZ[AT]K@{54}|fio-u-[\w-]{60,}|(?!pk_)[a-z]{2,4}_live_@{20,}",
    # Many services put a short name before a long random part. So do the IDs of messages and calls, but theirs is shorter.
    "token": r"(?!call|msg|toolu|req|resp)[a-z]{2,8}_(?:[a-z]{2,8}_)?(?=@*[A-Z])(?=@*[a-z])(?=@*\d@*\d)@{32,}",
}
_KINDS = list(_SHAPES)
_SHAPE = re.compile(
    "|".join(f"({shape})" for shape in _SHAPES.values()).replace("@", r"[^\W_]").replace("#", "[0-9a-f]").encode()
)
_SHORTEST = 20
_LONGEST = 8192
_LONGEST_LEAD = 48
_IN_TOKEN = bytes(ord("a") if chr(byte) in ascii_letters + digits + "_.-\n" else ord(" ") for byte in range(256))
_LONG_RUN = re.compile(b"a" * _SHORTEST + b"+")
# The first is what remains of an escape, such as %20 or \u0022.
_BOUNDARY = re.compile(rb"\A(?:[0-7][0-9A-F]|u00[0-9a-f]{2}|x[0-9a-f]{2})|[._-]+")
# These begin a key even in the middle of a word.
_UNMISTAKABLE = re.compile(
    rb"sk-(?:ant-[a-z]+\d\d-|proj-\w{8}|svcacct-|or-v1-)|sk_live_|gh[pousr]_[^\W_]{36}|github_pat_|glpat-|xox[abp]-\d|AIzaSy"
)
# Most runs are names in code, or numbers.
_PLAIN = re.compile(rb"(?>(?:[._\n]++|[A-Z]?[a-z]{1,15}+(?![a-z])|[A-Z]{2,15}+(?![A-Za-z]))+)|[\d\n._-]++")
_WORDS = re.compile(rb"(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|\d{1,4}+(?![a-z]|[A-Z](?![a-z]{3}))|[._-]|[a-z](?![^._-]))+")
_PLACEHOLDER = re.compile(rb"(?i)\A(?=.{0,39}\Z).*x{8}|your[_-]|placeholder")
_LIKE_NAMES = (
    "API key",
    "Hugging Face token",
    "registry token",
    "service token",
    "token",
)  # code has names that begin so


def is_wordy(value: bytes) -> bool:
    """Made of words and small numbers, as names in code are and random strings hardly ever."""
    if not _WORDS.fullmatch(value):
        return False
    words = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+", value)
    return not words or (max(map(len, words)) < 18 and (len(words) < 4 or sum(map(len, words)) >= 3.5 * len(words)))


def shaped_secrets(text: bytes) -> Iterator[Secret]:
    """Only the long runs of token characters are looked at. A run goes on over the end of a line, as a wrap would."""
    text = b"\n".join(map(bytes.strip, text.split(b"\n")))
    runs = {text[found.start() : found.end()] for found in _LONG_RUN.finditer(text.translate(_IN_TOKEN))}
    for run in filterfalse(_PLAIN.fullmatch, runs):
        yield from _in_run(run)


def _in_run(run: bytes) -> Iterator[Secret]:
    lines = run.split()
    glued = b"".join(lines)
    line_start = reached = 0
    for n, line in enumerate(lines):
        if len(glued) - line_start < _SHORTEST:
            return
        # Further into a line, a hyphen is as likely to be part of some long encoded data.
        boundaries = map(re.Match.end, _BOUNDARY.finditer(line, 0, _LONGEST_LEAD))
        for offset in sorted({0, *boundaries, *map(re.Match.start, _UNMISTAKABLE.finditer(line))}):
            start = line_start + offset
            if start >= reached and (found := _SHAPE.match(glued, start, start + _LONGEST)):
                kind = _KINDS[(found.lastindex or 1) - 1]
                value = _without_following_lines(found[0], [line[offset:], *lines[n + 1 : n + 300]])
                is_name = kind in _LIKE_NAMES and is_wordy(value)
                if not (is_name or _PLACEHOLDER.search(value) or (kind == "token" and len(line) - offset < _SHORTEST)):
                    reached = start + min(len(value), len(line) - offset)
                    yield Secret(kind, value)
        line_start += len(line)


def _without_following_lines(value: bytes, lines: list[bytes]) -> bytes:
    """A key that ends a line is glued to the first word of the next, which is no part of it."""
    for end, following in zip(accumulate(map(len, lines)), lines[1:], strict=False):
        rest = value[end:]
        if rest and _SHAPE.fullmatch(value, 0, end):
            is_word = len(following) > 1 and is_wordy(following[: len(rest)]) and is_wordy(rest)
            if is_word or _SHAPE.match(rest):
                return value[:end]
    return value
