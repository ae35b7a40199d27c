"""For `graphlet-cts reproduce`: keeps a file up to date with the running cell, as a script."""

import re
import textwrap
from pathlib import Path

from bridge import host
from bridge.standalone import standalone
from bridge.transcript import Line, Transcript


class Recording:
    def __init__(self, path: str, heading: str) -> None:
        self.path = Path(path)
        self.heading = "".join(f"# {line}\n" for line in textwrap.wrap(heading, 98))
        self.latest: Transcript | None = None
        Transcript.on_change = self.save_transcript

    def save_transcript(self, transcript: Transcript) -> None:
        if self.latest is None or not self.latest.ended:
            self.latest = transcript
            self.save(transcript.text())

    def save_script(self, path: Path, arguments: list[str]) -> None:
        script = path.read_text()
        for argument in arguments:
            key, value = argument.split("=")
            script = re.sub(f'choice\\("{key}", "\\w+"\\)', f'"{value}"', script)
        self.save(script)

    def finish(self, failure: str) -> None:
        """At the cell's first failure."""
        if self.latest is None:
            return
        if "it was accepted" in failure or "must not be" in failure:
            self.latest.write(Line('raise AssertionError("it was accepted, and must be refused")'))
        self.save(self.latest.text())

    def save(self, script: str) -> None:
        support = (host.folder / "scripts/support.py").read_text()
        text = standalone(script, support)
        self.path.write_text(self.heading + text)
        if "kernels.fatbin" in text:
            self.path.with_name("kernels.fatbin").write_bytes(host.fatbin)


def begin(path: str, heading: str) -> None:
    host.recording = Recording(path, heading)
