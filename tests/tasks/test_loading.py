import pytest

from recorder.model.errors import RecorderError
from recorder.model.task import Region, Task
from recorder.running.preparing import prepare_task
from recorder.tasks.loading import find_tasks, load_task
from tests.support import write_files

FULL = """\
[metadata]
tags = ["web"]
held_out = true
author = "anyone"

[agent]
timeout_sec = 30
max_corrections = 2
max_steps = 40

[workspace]
git = "../site"
commit = "4f2a9c1"
setup = "npm ci"

[[turns]]
prompt = '''
Now the notes.
Keep it short.
'''

[[checks]]
name = "builds"
run = "make"
correction = "It does not build: {feedback}"
after_turn = 1

[[checks]]
name = "in-scope"
scope = ["docs/**", { path = "a.toml", from = '^a', until = '^b' }]

[[checks]]
name = "bad-pattern-scores-null-later"
forbid = '('
"""


def make(folder, toml=None, **files):
    return write_files(folder, {"instruction.md": "Fix it.\n", **({"task.toml": toml} if toml else {}), **files})


def test_only_the_instruction_is_required(tmp_path):
    task = load_task(make(tmp_path / "fix"))
    assert (task.name, task.prompts, task.checks, task.start.folder) == ("fix", ["Fix it."], [], None)
    assert task.ranked and not task.builtin


def test_every_table_is_read(tmp_path):
    task = load_task(make(tmp_path / "fix", FULL))
    assert task.prompts == ["Fix it.", "Now the notes.\nKeep it short."]
    assert (task.timeout_sec, task.max_corrections, task.max_steps) == (30, 2, 40)
    assert (task.tags, task.held_out) == (["web"], True)
    assert (task.start.git, task.start.commit, task.start.setup) == (str(tmp_path / "site"), "4f2a9c1", "npm ci")
    assert [check.kind for check in task.checks] == ["run", "scope", "forbid"]
    assert task.checks[1].scope[1] == Region.model_validate({"path": "a.toml", "from": "^a", "until": "^b"})
    assert Task.model_validate_json(task.model_dump_json(by_alias=True)) == task


@pytest.mark.parametrize("url", ["https://example.com/site.git", "git@example.com:site.git"])
def test_a_remote_repository_is_left_as_written(tmp_path, url):
    assert load_task(make(tmp_path, f'[workspace]\ngit = "{url}"')).start.git == url


@pytest.mark.parametrize(("agent", "allowed"), [("", 1), ("max_corrections = 0", 0)])
def test_a_correction_is_sent_once_unless_the_file_says_otherwise(tmp_path, agent, allowed):
    toml = f'[agent]\n{agent}\n[[checks]]\nname = "a"\nrun = "true"\ncorrection = "No."'
    assert load_task(make(tmp_path, toml)).max_corrections == allowed


def test_what_an_editor_changes_unseen_keeps_the_version(tmp_path, store):
    def version(prompt):
        files = {"instruction.md": prompt, "task.toml": f'[[turns]]\nprompt = """{prompt}"""'}
        return prepare_task(store, load_task(write_files(tmp_path / "my tâsk", files))).version

    clean = version("Fix the café.\nPlease.\n")
    assert version("\r\nFix\xa0the cafe\u0301.  \r\nPlease.\r\n\r\n") == clean != version("Fix the cafe.\nPlease.\n")


def test_files_saved_on_windows_give_the_same_task(tmp_path):
    files = {"instruction.md": "Fix it.\nPlease.\n", "task.toml": FULL}
    clean = load_task(write_files(tmp_path, files))
    write_files(tmp_path, {name: f"\ufeff\n{text}\n\n".replace("\n", "\r\n") for name, text in files.items()})
    assert load_task(tmp_path) == clean


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ("[agent]\ntimeout_secs = 5", "unknown key 'agent.timeout_secs'. Did you mean 'timeout_sec'?"),
        ("[[check]]\nname = 'a'", "unknown key 'check'. Did you mean 'checks'?"),
        ("[Agent]", "Did you mean 'agent'?"),
        ("tags = ['a']", "It belongs in the table 'metadata'."),
        ("agent = 'opencode'", "'agent' must be a table"),
        ("[checks]\nname = 'a'", "Write it as [[checks]]."),
        ("[[checks]]\nname = 'a'\nscope = 'src'", "'checks[1].scope' must be a list. Write it as ['src']."),
        ("[[checks]]\nname = 'a'\nrnu = 'make'", "unknown key 'checks[1].rnu'. Did you mean 'run'?"),
        ("[[checks]]\nrun = 'make'", "the key 'checks[1].name' is missing"),
        ("[[checks]]\nname = 'a'", "has nothing to check"),
        ("[[checks]]\nname = 'a'\nrun = ' '", "'checks[1].run': it is empty"),
        ("[[checks]]\nname = 'a'\nrun = 'make'\nforbid = 'x'", "has run and forbid"),
        ("[[checks]]\nname = 'a'\nrun = 'make'\npaths = ['x']", "only narrows forbid and require"),
        ("[[checks]]\nname = 'a'\nrun = 'make'\n" * 2, "2 checks are named 'a'"),
        ("[[checks]]\nname = 'a'\nrun = 'make'\nafter_turn = 2", "the last turn is 1"),
        ("[[checks]]\nname = 'a'\nscope = [{ path = 'a', form = 'x' }]", "Did you mean 'from'?"),
        ("[[checks]]\nname = 'a'\nscope = [{ path = 'a' }]", "the key 'checks[1].scope[1].from' is missing"),
        ("[agent]\ntimeout_sec = 0", "'agent.timeout_sec': Input should be greater than 0"),
        ("[workspace]\ncommit = 'abc'", "Add the key 'git'"),
        ('[[turns]]\nprompt = "a\\u0000"', "'turns[1].prompt': it holds a NUL"),
        ("[agent\n", "is not valid TOML"),
        (b"# caf\xe9", "is not UTF-8"),
    ],
)
def test_a_bad_task_file_gets_one_line(tmp_path, toml, expected):
    with pytest.raises(RecorderError) as raised:
        load_task(make(tmp_path, toml))
    (line,) = str(raised.value).splitlines()
    assert str(tmp_path / "task.toml") in line and expected in line


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"task.toml": ""}, "has no instruction.md"),
        ({"instruction.md": "Go.".encode("utf-16-le")}, "Save it as plain UTF-8"),
        ({"instruction.md": " \n"}, "is empty"),
        ({"instruction.md": "a", "Task.toml": "["}, "Rename it to task.toml|not valid TOML"),
        ({"instruction.md": "a", "workspace/a": "", "task.toml": "workspace.git = '.'"}, "Keep one"),
    ],
)
def test_a_bad_folder_is_refused(tmp_path, files, expected):
    with pytest.raises(RecorderError, match=expected):
        load_task(write_files(tmp_path, files))


def test_a_folder_of_tasks_is_read_in_order_and_each_task_once(tmp_path):
    make(tmp_path / "b")
    make(tmp_path / "a", **{"workspace/x": ""})
    write_files(tmp_path, {"notes/readme.txt": "", "list.txt": ""})
    tasks = find_tasks([str(tmp_path), str(tmp_path / "a"), str(tmp_path / "b" / "instruction.md")])
    assert [(task.name, task.start.folder) for task in tasks] == [("a", tmp_path / "a" / "workspace"), ("b", None)]


def test_a_path_that_is_not_text_is_refused(tmp_path):
    with pytest.raises(RecorderError, match="Rename it"):
        load_task(make(tmp_path / "caf\udce9"))


def test_two_tasks_cannot_share_a_name(tmp_path):
    with pytest.raises(RecorderError, match="Two tasks are named 'fix'"):
        find_tasks([str(make(tmp_path / side / "fix")) for side in "ab"])


def test_a_reference_that_names_no_task_is_refused(tmp_path):
    with pytest.raises(RecorderError, match="nor a folder with one"):
        find_tasks([str(tmp_path)])
    with pytest.raises(RecorderError, match="neither a folder nor a built-in task"):
        find_tasks([str(tmp_path / "gone")])
