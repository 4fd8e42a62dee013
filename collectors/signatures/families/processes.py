"""A process that a test started has failed, and the exception says little more than that."""

from collectors.records import Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.families import infrastructure
from collectors.signatures.fingerprints import steady_name
from collectors.signatures.patterns import compiled, search

CUES = ("CalledProcessError", " exited with error code ", "Expected zero exit code", " exit code to match Process")

# The words of PyTorch's harness for distributed tests, where it does not quote the process's traceback.
# It compares exit codes with `assertEqual`, whose own words come first.
_RANKS_FAILED = (
    r"\AProcess(?:es)? [\d ]{1,200} exited with error code \d{1,9}+(?! and exception)"
    r"|Expected zero exit code but got|Expect process \d{1,9} exit code to match Process 0"
)
_PROGRAM = r"\ACommand '[\[(]?'?[^\s',]{0,400}[\\/]([\w.+-]{1,100})"
_SCRIPT = r"[\\/]([\w.+-]{1,100}\.(?:py|sh|ipynb))\b"


def read(raised: RaisedError) -> Signature | None:
    if infrastructure.read(raised):
        return None
    if search(_RANKS_FAILED, raised.message):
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
