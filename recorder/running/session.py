"""Drive one agent through one task: its turns, and the corrections that its checks call for."""

import os
import time
import uuid
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from recorder.agents.agent import Invocation, Launch
from recorder.model.command import Exit, Halt
from recorder.model.credentials import credential_values
from recorder.model.endpoint import Endpoint
from recorder.model.errors import RecorderError
from recorder.model.scratch import scratch_folder
from recorder.model.session import Session, Turn
from recorder.running.agent_access import agent_access, agent_environment
from recorder.running.attempt import Attempt, Prompt
from recorder.running.following import Follower
from recorder.running.logins import Logins
from recorder.running.workbench import Workbench
from recorder.scoring.borrowing import ignored_files_of, lacks_ignored_files, with_room_in
from recorder.scoring.checks.kind import CannotRun
from recorder.scoring.corrections import correction_for
from recorder.scoring.supervision import reason_to_halt
from recorder.store.sessions import save_session
from recorder.store.trees import read_tree
from recorder.tasks.stored import task_of
from recorder.terminal.capture import INTERRUPTED, capture
from recorder.terminal.recording import TerminalRecording
from recorder.workspace.restore import write_entries
from recorder.workspace.watching import WorkspaceWatcher
lazy from recorder.running.container.guest import InContainer
lazy from recorder.running.traffic import traffic_of_run
lazy from recorder.traffic.offline import reachable_offline

LINGER_S = 10  # how long an agent that has given its answer may take to exit


def run_session(bench: Workbench, attempt: Attempt) -> Session:
    """The finished session. On Ctrl-C it is stored as interrupted, and KeyboardInterrupt is raised again."""
    with ExitStack() as resources:
        return _Run(bench, attempt, resources).converse()


def due_correction(session: Session, attempt: Attempt) -> str | None:
    task = attempt.prepared.task
    sent = sum(turn.correction for turn in session.turns)
    can_react = attempt.agent.follow_ups and not attempt.agent.needs_solution
    return correction_for(session, task) if can_react and sent < task.max_corrections else None


class _Run:
    def __init__(self, bench: Workbench, attempt: Attempt, resources: ExitStack) -> None:
        self.bench, self.attempt, self.store = bench, attempt, bench.store
        self.agent, self.task = attempt.agent, attempt.prepared.task
        self.session = attempt.new_session()
        setting = self.session.setting
        assert setting.sandbox is not None
        self.place = resources.enter_context(bench.sandboxes.get(setting.sandbox).start(setting))
        setting.workdir = str(self.place.cwd)
        self.traffic = self.guest = None
        if attempt.scripted or attempt.options.tape:
            self.agent, self.traffic = traffic_of_run(self.store, attempt, self.place, resources)
        if self.task.environment:
            self.agent = self.guest = InContainer(self.agent, self.place)

        scratch = resources.enter_context(scratch_folder())
        endpoint = Endpoint(self.traffic.server.url, attempt.scripted) if self.traffic else None
        self.launch = self._first_launch(scratch / "state", endpoint)
        self.access = agent_access(self.agent, self.launch, self.task, scratch / "home")
        self.access = replace(self.access, network=not attempt.is_rerun, borrowed=self._borrowed())
        self.starter: list[str] = []
        if self.traffic and attempt.is_rerun and setting.sandbox == "bubblewrap":
            self.starter = resources.enter_context(reachable_offline(self.traffic.server, self.launch.state))
        logins = self.agent.logins if self.access.home else ()
        self.logins = Logins(logins, self.launch.home, scratch / "home", self.agent.login_to_keep)
        self.invocation: Invocation | None = self.agent.invoke(self.launch)
        if self.guest:
            self.access = self.guest.move_in(self.launch, self.access, self.traffic.server if self.traffic else None)
        secrets = credential_values({**os.environ, **self.invocation.env}, self.agent.credential_files())

        self.recording = TerminalRecording(self.store, self.session.id, secrets)
        self.session.started_at = datetime.fromtimestamp(self.recording.started_at, UTC)
        snapshots = self.place.snapshots(secrets)
        if self.access.borrowed:
            snapshots.leave_out = lambda path, _: path in self.access.borrowed
        self.watcher = WorkspaceWatcher(snapshots, self.session.id, self.recording.started_at)
        self.follower = Follower(self.store, self.session, lambda: self.agent.read_log(self.launch), secrets)
        save_session(self.store, self.session)
        if self.traffic and attempt.options.tape:
            self.traffic.tape(self.store, self.session.id, self.recording.now, secrets)
        resources.enter_context(self.recording)
        resources.enter_context(self.watcher)
        resources.enter_context(bench.scorer.getting_ready(self.session))

    def _borrowed(self) -> dict[str, Path]:
        """What descends from a recording has no ignored files of its own, such as .venv."""
        if not lacks_ignored_files(self.session):
            return {}
        try:
            return with_room_in(self.place.folder, ignored_files_of(self.store, self.session))
        except CannotRun:
            self.session.notes.append("It ran without the ignored files of the recorded folder, which is not here.")
            return {}

    def _first_launch(self, state: Path, endpoint: Endpoint | None) -> Launch:
        offline_home = state / "home" if endpoint and endpoint.scripted else None
        (offline_home or state).mkdir(parents=True)
        return Launch(
            program=self.agent.program(),
            model=self.attempt.model,
            prompt=self.attempt.prompts[0].text,
            turn=1,
            conversation=str(uuid.uuid4()),
            workspace=self.place.folder,
            cwd=self.place.cwd,
            state=state,
            home=offline_home or Path.home(),
            environment=agent_environment(self.agent, self.attempt.model, offline_home),
            confined=self.session.setting.sandbox != "host",
            endpoint=endpoint,
            solution=self._write_solution(state.with_name("task")) if self.agent.needs_solution else None,
        )

    def _write_solution(self, folder: Path) -> Path:
        assert self.session.setting.task_files is not None
        files = read_tree(self.store, self.session.setting.task_files)
        (folder / "solution").mkdir(parents=True)
        write_entries(self.store, {path: files[path] for path in files if path.startswith("solution/")}, folder)
        return folder / "solution"

    def converse(self) -> Session:
        try:
            self._send_prompts()
        except KeyboardInterrupt:
            self.session.status, self.session.outcome, self.session.cause = "interrupted", "error", "interrupted"
            self.session.cause_reason = INTERRUPTED.reason
            self.follower.update()
            raise
        self.session.status = "finished"
        self._score()
        return self.session

    def _send_prompts(self) -> None:
        prompts = self.attempt.prompts
        may_correct = self.task.max_corrections and any(check.correction for check in self.task.checks)
        for prompt in prompts:
            is_last = prompt is prompts[-1]
            while True:
                if self._take_turn(prompt).stop not in (None, "lingered"):
                    return
                if self.attempt.is_rerun or (is_last and not may_correct):  # a rerun repeats its parent's corrections
                    break
                self._score()
                if self.session.outcome == "error" and self.session.cause != "check_error":
                    return
                if self.task.ends_with(self.session.scores):
                    return
                if (correction := due_correction(self.session, self.attempt)) is None:
                    break
                prompt = Prompt(prompt.task_turn, correction, correction=True)

    def _take_turn(self, prompt: Prompt) -> Turn:
        session, n = self.session, len(self.session.turns) + 1
        if self.guest:
            self.guest.set_stage(prompt.task_turn, n, self.watcher)
        if prompt.edits:
            with self.watcher.persons_edits(n):
                write_entries(self.store, prompt.edits, self.place.folder)
        turn = Turn(
            n=n,
            task_turn=prompt.task_turn,
            prompt=prompt.text,
            correction=prompt.correction,
            started_s=self.recording.now(),
        )
        session.turns.append(turn)
        self.watcher.turn = n
        self.launch = replace(self.launch, prompt=prompt.text, turn=n)
        with self.follower.in_background():
            ended = self._run_agent(turn)
        turn.duration_s = self.recording.now() - turn.started_s
        ended = self.place.finish_turn(session.setting, ended)
        turn.exit_code, turn.signal = session.exit_code, session.signal = ended.code, ended.signal
        turn.stop, turn.stop_reason = ended.halt or (None, None)
        session.duration_s = round(sum(each.duration_s or 0 for each in session.turns), 3)  # without our checks' time
        self.logins.copy_back()
        self.watcher.catch_up()
        if problem := self.watcher.problem:  # scoring files that are not the agent's would give a wrong verdict
            raise RecorderError(problem)
        noted = [*session.notes, *self.watcher.notes(), *filter(None, [self.recording.problem])]
        noted += self.traffic.settle() if self.traffic else []
        session.notes = list(dict.fromkeys(noted))
        if turn.stop == "interrupted":
            raise KeyboardInterrupt
        self.follower.update()
        return turn

    def _run_agent(self, turn: Turn) -> Exit:
        setting = self.session.setting
        try:
            invocation, self.invocation = self.invocation or self.agent.invoke(self.launch), None
            env = {**self.launch.environment, **invocation.env}
            command = self.place.command([*self.starter, *invocation.argv], env, self.access)
            size = (setting.columns, setting.rows)
            return capture(command, self.recording, size, invocation.stdin, lambda: self._reason_to_halt(turn))
        except RecorderError as error:
            return Exit(None, None, Halt("launch", str(error)))

    def _reason_to_halt(self, turn: Turn) -> Halt | None:
        options, transcript = self.attempt.options, self.follower.transcript
        timeout_s = options.timeout_s or self.task.timeout_of(turn.task_turn)
        timed_out = self.recording.now() - turn.started_s > timeout_s
        # Until this turn shows in the log, the log's last answer is the previous turn's.
        turn_began = self.recording.started_at + turn.started_s
        if transcript and any((step.started_s or 0) >= turn_began for step in transcript.steps[-5:]):
            if transcript.answered and (timed_out or time.monotonic() - self.follower.log_changed_at > LINGER_S):
                return Halt("lingered", "The agent gave its answer but did not exit.")
            max_steps = options.max_steps or self.task.max_steps
            if halt := reason_to_halt(
                transcript, max_cost_usd=options.max_cost_usd, max_steps=max_steps, model=self.attempt.model
            ):
                return halt
        return Halt("timeout", f"The turn did not end within {timeout_s:g} s.") if timed_out else None

    def _score(self) -> None:
        self.bench.scorer.score(self.session, task_of(self.store, self.session))
