"""A process that a test started has failed, and the exception says little more than that."""

from collectors.records import Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import infrastructure
from collectors.signatures.fingerprints import steady_name
from collectors.signatures.patterns import compiled, match

CUES = ("CalledProcessError", " exited with error code ", "Expected zero exit code")

# The words of PyTorch's harness for distributed tests, where it does not quote the process's traceback.
_RANKS_FAILED = r"Process(?:es)? [\d ]{1,200} exited with error code|(?:False is not true : )?Expected zero exit code"
_PROGRAM = r"\ACommand '[\[(]?'?[^\s',]{0,400}[\\/]([\w.+-]{1,100})"
_SCRIPT = r"[\\/]([\w.+-]{1,100}\.(?:py|sh|ipynb))\b"


def read(raised: RaisedError) -> Signature | None:
    if infrastructure.read(raised):
        return None
    if match(_RANKS_FAILED, raised.message):
        return Signature(details={"only_a_wrapper": True})
    if raised.short_exception != "CalledProcessError" or raised.cause:
        return None
    # A fingerprint leaves paths out, and so would be the same for every program that one helper runs.
    command = raised.message[:4000].partition("\n")[0]
    programs = [name for name in compiled(_PROGRAM).findall(command) if not name.startswith(("python", "pypy"))]
    names = dict.fromkeys(map(steady_name, programs + compiled(_SCRIPT).findall(command)))
    if not names:
        return None
    return values.with_details(Signature(), within=" ".join(names))
