"""Data and options with which the page can start: the examples, or what was named on the command line."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from untwist.app.forms import state_of
from untwist.files.source import load as contents
from untwist.jobs import Job, load


@dataclass(frozen=True)
class Preset:
    job: Job | None
    name: str  # of the file, or ""
    data: bytes

    def described(self) -> dict[str, Any]:
        return {"file": self.name} | (state_of(self.job) if self.job else {})


def opened(path: str) -> Preset:
    job, file = load(path) if path.lower().endswith(".json") else (None, path)
    data = contents(file) if file else b""
    return Preset(job, Path(file or "").name, data if isinstance(data, bytes) else data.encode())


def examples() -> list[Preset]:
    folder = Path(str(resources.files("untwist_examples") / "jobs"))
    return [opened(str(path)) for path in sorted(folder.glob("*.json"))]
