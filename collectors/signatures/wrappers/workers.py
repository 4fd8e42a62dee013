"""An exception that a worker process raised, and that its parent raises again with the worker's traceback as text."""

from dataclasses import replace

from collectors.signatures.exception import RaisedError
from collectors.signatures.places import own_frame
from collectors.signatures.tracebacks import read_python

_OF_A_POOL = "RemoteTraceback: "  # multiprocessing, concurrent.futures and joblib
_OF_A_DATA_LOADER = "Original Traceback (most recent call last):"  # PyTorch
CUES = (_OF_A_POOL, _OF_A_DATA_LOADER)


def unwrap(text: str, outer: RaisedError) -> list[RaisedError]:
    if _OF_A_DATA_LOADER in outer.message:
        traceback = outer.message.rpartition(_OF_A_DATA_LOADER)[2]
        remote = read_python(f"Traceback (most recent call last):{traceback}")
    elif _OF_A_POOL in text and outer.cause and outer.cause.short_exception == outer.short_exception:
        remote = replace(outer, frames=outer.cause.frames, cause=None)
    else:
        return []
    if not remote.exception or not own_frame(remote.frames):
        return []
    return [replace(remote, frames=(*outer.frames, *remote.frames))]
