"""Images: matplotlib's `image_comparison`, `check_figures_equal` and `compare_images`, and pytest-mpl."""

from collectors.records import Signature
from collectors.signatures import values
from collectors.signatures.exception import RaisedError
from collectors.signatures.fingerprints import steady_name
from collectors.signatures.patterns import number, search, text_of

CUES = ("images not close", "Image files did not match", "Image sizes do not match", "Image dimensions did not match")

_FAMILY = "matplotlib.compare_images"
_SHAPE = r"(\([\d, ]{1,40}\))"
_SIZES = rf"Image sizes do not match expected size: {_SHAPE} actual size {_SHAPE}"
_DIMENSIONS = rf"Image dimensions did not match\.\s++Expected shape: {_SHAPE}\n[^\n]*+\s++Actual shape: {_SHAPE}"
_RMS = r"(?:images not close[^\n]{0,2000}?\(RMS|Image files did not match\.\s++RMS Value:) <number>"
_IMAGE = r"(?<!\S)(\S{1,500}?)\.(?:png|pdf|svg|eps)(?!\S)"


def read(raised: RaisedError) -> Signature | None:
    message = raised.message
    if message.startswith("assert "):  # pytest shows the text that `compare_images` returned as a literal
        message = message.replace("\\n", "\n")
    image = _name_of_image(message)
    if shapes := search(_SIZES, message) or search(_DIMENSIONS, message):
        signature = values.wrong_shape(_FAMILY, shapes[2], shapes[1])
        return values.with_details(signature, within=image, only_a_wrapper=values.flag(image is None))
    rms = number(_RMS, message)
    if rms is None:
        return None
    # A decorator compares after the test has returned, so the traceback shows nothing of the test.
    return values.with_details(
        Signature(values.kind_by_size(rms), _FAMILY, message=f"Images differ (RMS {rms:.4g}) {image or ''}"),
        distance=values.known(rms),
        allowed=number(r"^ *+Tolerance:\s++<number>", message),
        within=image,
        only_a_wrapper=values.flag(image is None),
    )


def _name_of_image(message: str) -> str | None:
    path = text_of(_IMAGE, message)
    if path is None:
        return None
    folder, _, name = path.replace("\\", "/").rpartition("/")
    above, _, own_folder = folder.rpartition("/")
    if name == "baseline":  # pytest-mpl gives each test a folder, with the same names in all
        name = own_folder
    elif above.endswith("result_images"):  # matplotlib gives each module one
        name = f"{own_folder}/{name}"
    return steady_name(name)
