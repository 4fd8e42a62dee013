"""Streams of output that run side by side, each under its own label: Jenkins' stages, containers, MPI's ranks."""

from collectors.logs.prefixes import Prefix, Stream
from collectors.runners.core.reader import OutputStream

MAX_FORMS = 8  # of prefix; each costs a pass over the log
MAX_STAGES = 2000


class Stages:
    """The labelled streams in which a run has opened. Other labels mean nothing: any line may start with a word."""

    def __init__(self) -> None:
        self._stages: dict[Prefix, dict[Stream, OutputStream]] = {}

    def __bool__(self) -> bool:
        return bool(self._stages)

    def has(self, line: str) -> bool:
        """Whether the line belongs to one of the stages."""
        return any(prefix.stream_of(line) in stages for prefix, stages in self._stages.items())

    def has_room_for(self, prefix: Prefix) -> bool:
        if prefix not in self._stages:
            return len(self._stages) < MAX_FORMS
        return len(self._stages[prefix]) < MAX_STAGES

    def add(self, prefix: Prefix, stream: Stream, stage: OutputStream, earlier_text: str) -> None:
        """Starts a stage, and gives it its own lines of the earlier text, where its command may be echoed."""
        self._stages.setdefault(prefix, {})[stream] = stage
        own_lines, _ = prefix.split(earlier_text, {stream})
        if own_lines:
            stage.feed(own_lines[stream])

    def feed(self, text: str) -> str:
        """Gives each stage its lines, and returns the others."""
        for prefix, stages in self._stages.items():
            own_lines, text = prefix.split(text, stages)
            for stream, lines in own_lines.items():
                stages[stream].feed(lines)
        return text

    def close(self, ending: str) -> None:
        for stages in self._stages.values():
            for stage in stages.values():
                stage.close(ending)
        self._stages = {}
