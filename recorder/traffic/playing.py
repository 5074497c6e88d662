"""Choose what a scripted model does next."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from recorder.model.script import Action, Edit, Script
from recorder.traffic.conversation import Call, ModelRequest, Tokens
from recorder.traffic.patches import current_text, replace_block
from recorder.traffic.position import find_position, subtask_place, subtask_prompt
from recorder.traffic.tools import Toolbox

_END_OF_TURN = Action(say="Done.")
_END_OF_SCRIPT = Action(say="I have nothing more to change.")
_SIDE_ANSWER = Action(say="Scripted session")

# How Aider, which has no tools, describes its edit format, and how it asks again within one turn.
_BLOCK_FORMAT = "SEARCH/REPLACE"
_FILES_ADDED = "I added these files to the chat"
_COMPLAINTS = ("SEARCH/REPLACE block failed", "SEARCH/REPLACE blocks failed", "Fix any errors below")

Placed = tuple[tuple[int, ...], Action]


class Move(NamedTuple):
    action: Action
    call: Call | None = None
    tokens: Tokens = Tokens()


def next_move(script: Script, request: ModelRequest, cwd: Path, workspace: Path) -> Move:
    if request.tools:
        return _move_with_tools(script, request, Toolbox(request.tools, cwd, workspace))
    if _BLOCK_FORMAT in request.system:
        return _move_in_words(script, request, workspace)
    # A title or a summary. It is free, because CLIs differ in whether they count such requests.
    return Move(_SIDE_ANSWER)


def _move_with_tools(script: Script, request: ModelRequest, toolbox: Toolbox) -> Move:
    position = find_position(request.messages)
    place = subtask_place(request.messages) or (position.turn,)
    actions = _actions_at(script, place)
    played = list(_placed(actions, place, inline=toolbox.delegation("") is None))
    if position.calls >= len(played):
        action, call = _END_OF_TURN if actions else _END_OF_SCRIPT, None
    else:
        place, action = played[position.calls]
        call = toolbox.delegation(subtask_prompt(place)) if action.delegate else toolbox.call_for(action)
        if action.calls_a_tool and not call:
            action = Action(say=f"None of the tools offered can do this: {action.model_dump_json(exclude_unset=True)}")
    return Move(action, call or toolbox.hand_back(action.say or ""), _tokens(action, position.replies))


def _actions_at(script: Script, place: tuple[int, ...]) -> list[Action]:
    try:
        actions = script.turns[place[0]].actions
        for index in place[1:]:
            actions = actions[index].delegate or []
    except IndexError:
        return []
    return actions


def _placed(actions: list[Action], place: tuple[int, ...], inline: bool) -> Iterator[Placed]:
    """With `inline`, for a CLI that has no sub-agents, the model does the delegated work itself."""
    for index, action in enumerate(actions):
        if action.delegate and inline:
            inner = _placed(action.delegate, (*place, index), inline)
            yield from ((where, each) for where, each in inner if each.calls_a_tool or each.status)
        else:
            yield (*place, index), action


def _move_in_words(script: Script, request: ModelRequest, workspace: Path) -> Move:
    """A whole turn in one reply."""
    turns = [[action for _, action in _placed(turn.actions, (), inline=True)] for turn in script.turns]
    turn = 0
    # The conversation opens with made-up examples, so our own replies are told by their closing words.
    for message in request.messages:
        if message.role == "assistant" and turn < len(turns) and _closing_words(turns[turn]) in message.text:
            turn += 1
    asked = request.messages[-1].text
    if asked.startswith(_FILES_ADDED):
        turn -= 1
    if turn >= len(turns) or any(complaint in asked[:100] for complaint in _COMPLAINTS):
        return Move(_END_OF_SCRIPT, tokens=_tokens(_END_OF_SCRIPT, turn))
    actions = turns[turn]
    action = next((each for each in actions if each.status), None) or Action(
        think="\n".join(each.think for each in actions if each.think),
        say="\n\n".join([*_in_words(actions, workspace), _closing_words(actions)]),
        delay_s=sum(each.delay_s for each in actions),
    )
    return Move(action, tokens=_tokens(action, turn))


def _closing_words(actions: list[Action]) -> str:
    answer = actions[-1] if actions and actions[-1].say and not actions[-1].calls_a_tool else _END_OF_TURN
    return (answer.say or "").strip()


def _in_words(actions: list[Action], workspace: Path) -> Iterator[str]:
    texts: dict[str, str] = {}  # each file as the blocks so far leave it
    for action in actions:
        if action.say and action.calls_a_tool:
            yield action.say
        if change := action.edit or action.write:
            text = texts.get(change.path) or current_text(workspace, change.path)
            edit = change if isinstance(change, Edit) else Edit(path=change.path, old=text, new=change.content)
            yield replace_block(edit, text)
            texts[edit.path] = text.replace(edit.old, edit.new, 1)
        if action.shell:
            yield f"```bash\n{action.shell}\n```"


def _tokens(action: Action, earlier_replies: int) -> Tokens:
    """Made up from the script alone, so that it costs the same on every CLI."""
    written = json.dumps(action.model_dump(exclude_defaults=True, exclude={"think", "delay_s"}))
    return Tokens(
        input=300 if earlier_replies else 2000,
        cache_read=1700 + 300 * earlier_replies if earlier_replies else 0,
        output=len(written) // 4,
        reasoning=(len(action.think or "") + 3) // 4,
    )
