"""Takes a failure's framing off, and hands its message to the family that knows it."""

from dataclasses import replace

from collectors.masking import mask
from collectors.records import Signature
from collectors.signatures import numpy
from collectors.signatures.places import own_frame
from collectors.signatures.tracebacks import read_python


def signature_of(text: str) -> Signature:
    raised = read_python(text)
    signature = numpy.read(raised) or Signature()
    signature = replace(signature, exception=raised.exception, message=mask(raised.message.partition("\n")[0])[:200])
    if frame := own_frame(raised.frames):
        details = {**signature.details, **({"source": mask(frame.source)[:200]} if frame.source else {})}
        signature = replace(signature, file=frame.file, line=frame.line, function=frame.function, details=details)
    return signature
