import pytest

from recorder.deriving.testing import commands_that_test, is_test_file


def test_test_files():
    assert all(map(is_test_file, ["tests/a.py", "test_a.py", "a/b_test.go", "a.spec.ts", "ATest.java", "conftest.py"]))
    assert not any(map(is_test_file, ["latest.py", "contest/a.py", "attest.go", "testimony.md"]))


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("sed -i s/a/b/ a.py && pytest -q 2>&1 | tail", ["pytest -q"]),
        ("cd app; CI=1 npm test > log", ["cd app && CI=1 npm test"]),
        ("python3 test_a.py", ["python3 test_a.py"]),
        ("cat test_a.py; echo 'a; pytest'; pip install pytest", []),
        ("cat > run.sh <<EOF\npytest\nEOF", []),
    ],
)
def test_commands_that_test(script, commands):
    assert list(commands_that_test(script)) == commands
