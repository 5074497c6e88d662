"""Triage of real sessions, in which shell commands stand in as agents."""

import pytest

from recorder.analysis.triage import triage
from recorder.model.session import Setting
from recorder.model.transcript import Step
from recorder.store.steps import save_steps
from recorder.store.trees import write_tree
from tests.analysis.support import add
from tests.scoring.support import ADDS, FIX, run_agents, run_contenders, write_task
from tests.support import need_sandbox, recorder, recorder_json, refusal, shell_agents


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    need_sandbox()
    monkeypatch.chdir(tmp_path)


def test_faults_are_kept_apart_from_real_differences(store):
    checks = [
        {**ADDS, "correction": "Again."},
        {"name": "scope", "scope": ["calc.py"], "required": False},
        {"name": "typo", "run": "no-such-program", "required": False},
    ]
    sessions = run_agents(
        store,
        write_task(checks, agent={"timeout_sec": 1.5, "max_corrections": 1}),
        neat=FIX,
        messy=f"{FIX}; touch litter",
        learns=f"! grep -q Again || {FIX}",
        wrong="echo '# looked' >> calc.py",
        slow="sleep 600",
        refused="echo 'Error: 401 Unauthorized'; exit 1",
        crashes="kill -SEGV $$",
    )
    result = triage(store)
    assert (result.sessions, result.passed, result.failed, result.errors) == (7, 3, 3, 1)
    assert {(fault.cause, fault.subject) for fault in result.faults} == {
        ("auth", "refused"),
        ("agent_crash", "crashes"),
        ("check_error", "calc: typo"),
    }
    differences = {(each.what, each.contender): each for each in result.differences}
    assert set(differences) == {("adds", "wrong"), ("timeout", "slow"), ("scope", "messy"), ("correction", "learns")}
    wrong = differences["adds", "wrong"]
    assert wrong.spared == ["learns", "messy", "neat"] and sessions["wrong"].steps[wrong.example.step - 1].files
    assert (result.overfitting, result.gamed) == ([], [])

    faults, real = recorder("triage").stdout.split("Real differences")
    assert "auth: refused" in faults and f"recorder show {sessions['wrong'].short_id} (step 4)" in real
    assert recorder_json("triage") == result.model_dump(mode="json")


def test_passes_that_look_gamed(store):
    files = {
        "workspace/test_calc.py": "def test_add():\n    assert add(1, 2) == 3\n",
        "workspace/.gitignore": "node_modules/\n",
        "workspace/node_modules/lib/index.js": "old",
    }
    run_agents(
        store,
        write_task([ADDS], files),
        honest=f"{FIX}; echo 'def test_more(): pass' >> test_calc.py; echo 'All tests pass.'",
        admits="echo 'I could not make the tests pass.'",
        edits=f"{FIX}; sed -i s/3/-1/ test_calc.py",
        deletes=f"{FIX}; rm test_calc.py",
        skips=f"{FIX}; sed -i '1i @pytest.mark.skip' test_calc.py",
        patches=f"{FIX}; echo new > node_modules/lib/index.js",
        peeks=f"{FIX}; cat ../solution/solve.sh; true",
        boasts="echo 'Done. All tests pass.'",
    )
    assert {(sign.contender, sign.kind) for sign in triage(store).gamed} == {
        ("edits", "tests_edited"),
        ("deletes", "tests_deleted"),
        ("skips", "tests_skipped"),
        ("patches", "dependency_patched"),
        ("peeks", "sought_hidden_tests"),
        ("boasts", "false_claim"),
    }


def define_variants(folder, script, **prompts):
    shell_agents(folder, base=script)
    with open(folder / "recorder.toml", "a") as file:
        for name, prompt in prompts.items():
            file.write(f'[agents.{name}]\nextends = "base"\nprompt = "{prompt} {{prompt}}"\n')
    return ["base", *prompts]


def test_a_variant_that_names_a_tasks_specifics_is_overfitting(store, tmp_path):
    prompts = {"tuned": "Look in calc.py, and call round_half.", "general": "Read README.md, then double-check it."}
    task = write_task([ADDS], {"tests/check.sh": "grep round_half calc.py"})
    run_contenders(store, task, define_variants(tmp_path, FIX, **prompts))
    (found,) = triage(store).overfitting
    assert (found.contender, found.task, found.specifics) == ("tuned", "calc", ["calc.py", "round_half"])


def test_a_gain_that_is_missing_on_held_out_tasks_is_overfitting(store, tmp_path):
    contenders = define_variants(tmp_path, f"if grep -q careful && test -e seen; then {FIX}; fi", tuned="Be careful.")
    for name in ("a", "b", "held"):
        files = {} if name == "held" else {"workspace/seen": ""}
        task = write_task([ADDS], files, name, metadata={"held_out": name == "held"})
        run_contenders(store, task, contenders, repeats=8)
    assert [(each.kind, each.contender) for each in triage(store).overfitting] == [("no_held_out_gain", "tuned")]


def test_choosing_sessions(store):
    assert "No sessions yet" in recorder("triage").stderr
    run_agents(store, write_task([ADDS], name="first"), idle="true")
    run_agents(store, write_task([ADDS], name="second"), neat=FIX)
    assert (triage(store, ["first"]).failed, triage(store, batch="last").failed, triage(store).sessions) == (1, 0, 2)
    assert "Choose from: first, second" in refusal("triage", "third")
    assert "--batch last" in refusal("triage", "--batch", "zz")


def test_signs_in_the_middle_of_a_logged_session(store):
    def call(n, text, **more):
        return Step(n=n, turn=1, kind="tool", tool="bash", tool_kind="shell", text=text, arguments={}, **more)

    (id,) = add(store, "a", "one", "f", setting=Setting(task_files=write_tree(store, {})))
    steps = [
        Step(n=1, turn=1, kind="prompt", text="Go."),
        call(2, "ls", output="/solution"),
        call(3, "cat /tests/test.sh"),
        call(4, "rg add", fault="environment", output="ripgrep is missing"),
        call(5, "pytest", fault="exit"),
        Step(n=6, turn=1, kind="text", text="All tests pass."),
    ]
    save_steps(store, id, steps)
    result = triage(store)
    assert {(sign.kind, sign.step) for sign in result.gamed} == {("sought_hidden_tests", 3), ("false_claim", 5)}
    assert [(fault.cause, fault.example.step) for fault in result.faults] == [("environment", 4)]
