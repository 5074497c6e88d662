from pathlib import Path


def greeting(language):
    return (Path(__file__).parent / "languages" / f"{language}.txt").read_text(encoding="utf-8").strip()
