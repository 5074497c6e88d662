"""Tell a project's tests, and the commands that run them, from the rest."""

import re
from collections.abc import Iterator

_TEST_PATH = re.compile(
    r"(^|/)(tests?|__tests__|specs?|testdata)/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py|[^/]+[._-](test|spec)\.\w+|[^/]+Tests?\.(java|kt|cs))$"
)
_RUNNERS = (
    r"pytest|py\.test|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|bats"
    r"|python[\d.]*(?: -\w+)* -m (?:pytest|unittest|doctest)|python[\d.]* manage\.py test|node --test|cargo nextest"
    r"|(?:npm|pnpm|yarn|bun|deno|cargo|go|make|just|rake|mix|dotnet|swift|mvnw?|gradlew?)(?: run| -\w+)* (?:test|check)\S*"
)
_LEAD_IN = r"(?:\w+=\S* |timeout \S+ |(?:uv|poetry|pipenv|pdm|hatch) run |npx |bundle exec )*(?:\S*/)?"
_TEST_RUNNER = re.compile(rf"{_LEAD_IN}(?:{_RUNNERS})(?: |$)")
_SCRIPT = re.compile(rf"{_LEAD_IN}(?:(?:python[\d.]*|node|ruby|perl|php|bash|sh)(?: -\w+)* |(?<=/))(\S+)")
_PREPARES = re.compile(r"cd \S+$|(?:source|\.) \S*activate$|export \w+=")
_HERE_DOCUMENT = re.compile(r"""<<-? *['"]?(\w+)['"]?([^\n]*)\n.*?^\s*\1$""", re.DOTALL | re.MULTILINE)
_SIMPLE_COMMAND = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|&>|[^;&|\n()])+""", re.DOTALL)
_REDIRECTION = re.compile(r" (?:\d?>>?|&>) ?\S+(?=( (?:\d?>>?|&>) ?\S+)*$)")


def is_test_file(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def commands_that_test(script: str) -> Iterator[str]:
    """Each test run in a shell script, standing alone.

    What it was chained to is dropped: an edit before it would give the answer away, and `| tail` hides its status.
    """
    preparation: list[str] = []
    for found in _SIMPLE_COMMAND.finditer(_HERE_DOCUMENT.sub(r"\2", script).replace("\\\n", "")):
        command = _REDIRECTION.sub("", found[0].strip())
        script_run = _SCRIPT.match(command)
        if _PREPARES.match(command):
            preparation += [] if command in ("cd .", 'cd "."', "cd '.'") else [command]
        elif _TEST_RUNNER.match(command) or (script_run and is_test_file(script_run[1])):
            yield " && ".join([*preparation, command])
