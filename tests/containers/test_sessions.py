"""Harbor's contract, on real containers."""

import json
import signal
import subprocess

import pytest

from tests.agents_support import need_agent
from tests.containers.support import (
    BASE,
    NO_NETWORK,
    ask_engine,
    containers_left,
    harbor_task,
    need_memory_limits,
    run,
    verifier,
)
from tests.support import RECORDER, processes_with, recorder, recorder_json, shell_agents, wait_until, write_files

pytestmark = pytest.mark.usefixtures("engine")

SOLVES = """
[[turns]]
actions = [
    { edit = { path = "greeting.txt", old = "Helo", new = "Hello" } },
    { shell = "echo port=8080 >/etc/greeter.conf; ls /tests /solution" },
    { say = "Both are done." },
]
"""


def test_opencode_solves_a_task_and_a_new_verifier_rescores_it_without_its_container(tmp_path):
    need_agent("opencode")
    task = harbor_task(
        tmp_path / "greeter",
        {
            "environment/Dockerfile": f"FROM {BASE}\nWORKDIR /app\nCOPY greeting.txt .\n",
            "environment/greeting.txt": "Helo\n",
            "tests/test.sh": verifier("grep -qx Hello /app/greeting.txt && [ -f /etc/greeter.conf ]"),
            "solution/solve.sh": "echo Hello >greeting.txt; cat /solution/conf >/etc/greeter.conf\n",
            "solution/conf": "port=80\n",
            "scripts/solves.toml": SOLVES,
        },
    )
    sessions = run(task, "opencode:scripted/solves", "oracle", "nop")
    outcomes = {agent: session["outcome"] for agent, session in sessions.items()}
    assert outcomes == {"opencode": "passed", "oracle": "passed", "nop": "failed"}
    session = recorder_json("show", sessions["opencode"]["id"])
    edit, shell = (step for step in session["steps"] if step["kind"] == "tool")
    assert [(file["path"], file["status"]) for file in edit["files"]] == [("greeting.txt", "modified")]
    assert shell["output"].count("No such file") == 2
    assert session["setting"]["image"].startswith("sha256:")
    assert containers_left() == []

    write_files(task, {"tests/test.sh": verifier("grep -qx port=8080 /etc/greeter.conf")})
    ask_engine("rmi", session["setting"]["image"])  # so that it is built again from the stored task
    outcomes = {session["agent"]: session["outcome"] for session in recorder_json("rescore")}
    assert outcomes == {"opencode": "passed", "oracle": "failed", "nop": "failed"}


def test_a_tape_reruns_in_a_container_also_after_sharing(tmp_path):
    need_agent("opencode")
    script = '[[turns]]\nactions = [{ shell = "echo $HOME; touch done" }, { say = "Made." }]'
    recorder("run", harbor_task(tmp_path / "task", {"scripts/a.toml": script}), "-a", "opencode:scripted/a", "--tape")
    recorder("export", "last", "--format", "bundle", "--with-workspace", "--with-tape", "-o", "bundle")
    recorder("import", "bundle", "--db", "other.db")
    (again,) = recorder_json("rerun", "last", "--trust", "--db", "other.db")
    assert (again["lineage"]["matched"], again["outcome"]) == (True, "passed")
    assert recorder_json("show", "last", "--db", "other.db")["steps"][1]["output"].strip() == "/root"
    assert "--step 0" in recorder("fork", "last", "--step", 2, "-a", "nop", status=1).stderr


AWKWARD = r"""
rm /etc/motd /app/old; mkdir -p '/srv/a b' /app/empty; echo x >'/srv/a b/line
break'; ln -s /nowhere /srv/link; mkfifo /srv/pipe /app/pipe; echo s >/srv/owned; echo s >/app/owned
chown 1234:77 /srv/owned /app/owned; chmod 4750 /srv/owned /app/owned; ln /srv/owned /srv/twin
touch -d @1000000 /srv/owned /app/dated; echo kept >/data/file; mv /app/folder /app/renamed
"""
AS_LEFT = r"""[ ! -e /etc/motd -a ! -e /app/old -a -d /app/empty -a -L /srv/link -a -p /srv/pipe -a -p /app/pipe ] &&
[ -f '/srv/a b/line
break' -a -s /srv/twin -a -s /data/file -a "$(stat -c %Y /srv/owned /app/dated)" = $'1000000\n1000000' ] &&
[ "$(stat -c %u:%g:%a /srv/owned /app/owned /app/renamed/theirs)" = $'1234:77:4750\n1234:77:4750\n1234:0:644' ] &&
ln /app/dated /srv/dated"""


@pytest.mark.parametrize("without_tar", [False, True])
def test_the_restored_container_is_as_the_agent_left_it(tmp_path, without_tar):
    build = "mkdir folder /data; touch old folder/theirs; chown 1234 folder/theirs" + "; rm /bin/tar" * without_tar
    files = {
        "environment/Dockerfile": f"FROM {BASE}\nWORKDIR /app\nRUN {build}\nVOLUME /data\n",
        "solution/solve.sh": AWKWARD,
        "tests/test.sh": verifier(AS_LEFT),
    }
    score = run(harbor_task(tmp_path / "task", files), "oracle")["oracle"]["scores"]["reward"]
    assert (score["value"], score["in_place"]) == (1, False)


def test_the_agent_gets_a_terminal_its_user_its_limits_and_only_its_own_keys(tmp_path, monkeypatch):
    need_memory_limits()
    for name, value in {"OTHER_TOKEN": "other", "MY_API_KEY": "k" * 30, "REGION": "north", "EDITOR": "vi"}.items():
        monkeypatch.setenv(name, value)
    report = (
        'echo "$(id -u) $HOME $PWD $(cat) $(stty size </dev/tty) $(ls /sys/class/net) $MODE $PLACE $FROM_IMAGE '
        '${#MY_API_KEY}${OTHER_TOKEN}${EDITOR}$(cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes 2>&-)"'
        " >report; echo $MY_API_KEY; [ -t 1 ] && touch done"
    )
    write_files(
        tmp_path,
        {"recorder.toml": f'[agents.mine]\ncommand = {json.dumps(["sh", "-c", report])}\npass_env = ["MY_API_KEY"]\n'},
    )
    files = {
        "instruction.md": "<!-- a canary -->\n\nReport.\n",
        "environment/Dockerfile": f"FROM {BASE}\nENV FROM_IMAGE=yes\nRUN mkdir /work; chown worker /work\n",
        "task.toml": NO_NETWORK
        + 'memory_mb = 300\ncpus = 0.5\nworkdir = "/work"\nenv = { MODE = "${MODE:-fast}", PLACE = "${REGION}" }\n'
        '[agent]\nuser = "worker"\n[verifier]\nenv = { WANTED = "done" }\n'
        '[[checks]]\nname = "own"\nrun = \'[ -f done -a -f /etc/motd -a -f "$TESTS/test.sh" ]\'\n'
        '[[checks]]\nname = "scope"\nscope = ["done", "report"]\n',
        "tests/test.sh": 'echo 0 >/logs/verifier/reward.txt; [ -f "$WANTED" -a $(id -u) = 0 ] &&\n'
        """echo '{"reward": 1, "style": 0.5}' >/logs/verifier/reward.json""",
    }
    session = run(harbor_task(tmp_path / "task", files), "mine")["mine"]
    assert {name: score["value"] for name, score in session["scores"].items()} == {"reward": 1, "own": 1, "scope": 1}
    assert "style = 0.5" in session["scores"]["reward"]["reason"]
    recorder("checkout", "last", tmp_path / "out")
    expected = f"1234 /home/worker /work Report. 40 120 lo fast north yes 30{300 * 2**20}\n"
    assert (tmp_path / "out" / "report").read_text() == expected
    assert "*" * 30 in recorder("replay", "last", "--speed", "100").stdout


def test_a_score_that_needs_a_running_process_is_taken_in_place_and_stands(tmp_path):
    alive = 'touch litter; grep -qs sleep "/proc/$(cat /run/server.pid)/comm"'
    files = {
        "solution/solve.sh": "mkdir -p /run; sleep 600 & echo $! >/run/server.pid\n",
        "tests/test.sh": verifier(alive),
    }
    task = harbor_task(tmp_path / "task", files)
    session = run(task, "oracle")["oracle"]
    assert (session["outcome"], session["scores"]["reward"]["in_place"]) == ("passed", True)

    write_files(task, {"tests/test.sh": verifier(f"{alive} && true")})
    done = recorder("rescore", "--json")
    (session,) = json.loads(done.stdout)
    assert (session["outcome"], session["files"]) == ("passed", [])
    assert "cannot repeat this without running processes (sleep)" in done.stderr


STEPS = (
    NO_NETWORK
    + """
[[steps]]
name = "first"
min_reward = 0.5
[[steps]]
name = "second"
healthcheck = { command = "[ -f prepared ]" }
"""
)


def steps_task(folder):
    files = {
        "instruction.md": None,
        "task.toml": STEPS,
        "tests/test.sh": "cat /app/one >/logs/verifier/reward.txt || echo 0 >/logs/verifier/reward.txt\n",
        "tests/shared": "",
        "steps/first/instruction.md": "One.\n",
        "steps/first/solution/solve.sh": "echo 0.5 >one\n",
        "steps/second/instruction.md": "Two.\n",
        "steps/second/workdir/setup.sh": "touch prepared\n",
        "steps/second/solution/solve.sh": "[ ! -e /tests ] && echo 0 >one && touch /two\n",
        "steps/second/tests/test.sh": verifier("[ -f /two -a -f /tests/shared -a -f prepared ]"),
        "scripts/half.toml": '[[turns]]\nactions = [{ shell = "echo 0.5 >one" }, { say = "Done." }]\n',
    }
    return harbor_task(folder, files)


def test_steps_are_verified_in_turn_and_stop_below_their_minimum(tmp_path):
    sessions = run(steps_task(tmp_path / "task"), "oracle", "nop")
    expected = {"reward/first": 0.5, "min-reward/first": 1, "reward/second": 1, "reward": 0.75}
    assert {name: score["value"] for name, score in sessions["oracle"]["scores"].items()} == expected
    assert [file["path"] for file in sessions["oracle"]["files"]] == ["one"]
    assert (sessions["nop"]["outcome"], len(sessions["nop"]["turns"])) == ("failed", 1)
    (again,) = recorder_json("rescore", sessions["oracle"]["id"], "--force")
    assert {name: score["value"] for name, score in again["scores"].items()} == expected


def test_each_step_is_a_new_conversation(tmp_path):
    need_agent("opencode")
    run(steps_task(tmp_path / "task"), "opencode:scripted/half")
    steps = [(step["turn"], step["kind"], step["text"]) for step in recorder_json("show", "last")["steps"]]
    one_turn = [("tool", "echo 0.5 >one"), ("text", "Done.")]  # a script starts anew with each conversation
    assert steps == [(n, *step) for n, text in ((1, "One."), (2, "Two.")) for step in [("prompt", text), *one_turn]]


def test_a_terminal_bench_task_is_scored_from_pytests_summary(tmp_path):
    files = {
        "task.yaml": "instruction: |-\n  Make done.\nparser_name: pytest\n",
        "docker-compose.yaml": "services:\n  client:\n    build: {dockerfile: Dockerfile}\n"
        "    command: [sh, -c, 'touch /started; sleep infinity']\n    environment: ['TEST_DIR=${T_BENCH_TEST_DIR}']\n",
        "Dockerfile": f"FROM {BASE}\nCOPY workspace /app\nWORKDIR /app\n",
        "workspace/given": "",
        "solution.sh": "[[ -f given && -f /started ]] && touch done\n",
        "run-tests.sh": ". $TEST_DIR/report\n",
        "tests/report": "echo FAILED early; echo '=== short test summary info ==='; echo PASSED t.py::a\n"
        "[ -f done ] && echo PASSED t.py::b || echo FAILED t.py::b\n",
    }
    sessions = run(write_files(tmp_path / "all" / "task", files).parent, "oracle", "nop")
    assert {agent: session["outcome"] for agent, session in sessions.items()} == {"oracle": "passed", "nop": "failed"}


def test_an_agent_is_ended_when_its_time_is_up(tmp_path):
    shell_agents(tmp_path, slow="touch begun; sleep 8.125; touch done")
    task = harbor_task(tmp_path / "task", {"task.toml": NO_NETWORK + "[agent]\ntimeout_sec = 2\n"})
    session = run(task, "slow")["slow"]
    assert (session["outcome"], session["cause"]) == ("failed", "timeout")
    assert "running processes" not in session["scores"]["reward"]["reason"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_no_container_outlives_the_recorder(tmp_path, number):
    duration = f"60{number}.375"
    shell_agents(tmp_path, slow=f"sleep {duration}")
    with subprocess.Popen([RECORDER, "run", harbor_task(tmp_path / "task", {}), "-a", "slow"]) as process:
        wait_until(lambda: processes_with(duration))
        process.send_signal(number)
    wait_until(lambda: not processes_with(duration) and not containers_left())
    assert recorder_json("show", "last")["cause"] == "interrupted"
