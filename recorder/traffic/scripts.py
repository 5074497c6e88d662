"""Find the script that a scripted model's name stands for."""

from pathlib import Path

from recorder.model.errors import RecorderError
from recorder.model.script import SCRIPTED, Script
from recorder.model.toml_file import read_toml


def script_names(task_folder: Path) -> list[str]:
    return sorted(path.stem for path in (task_folder / "scripts").glob("*.toml"))


def load_script(task_folder: Path, model: str) -> Script:
    """The script of the model `scripted/NAME`."""
    name, names = model.removeprefix(SCRIPTED), script_names(task_folder)
    if name not in names:
        known = ", ".join(SCRIPTED + each for each in names)
        advice = f"Use one of: {known}." if names else f"Write it as {task_folder / 'scripts' / name}.toml."
        raise RecorderError(f"The task {task_folder.name} has no script '{name}'. {advice}")
    return read_toml(task_folder / "scripts" / f"{name}.toml", Script)
