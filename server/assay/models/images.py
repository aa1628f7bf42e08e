"""Images for the model, and the limits that every provider has on them."""

import base64
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from assay.core.errors import SetupError
from assay.core.text import one_line

MAX_BYTES = 3_750_000
"""In base64, the 5 MB that every provider takes."""
_MAX_PIXELS = 8000
_MAX_IMAGES = 20
_MAX_TOTAL_CHARS = 20_000_000
_FORMAT = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)", re.S
)


@dataclass(frozen=True)
class Image:
    """A picture that goes with a message."""

    name: str
    url: str = field(repr=False)
    """Its bytes, as a `data:` URL."""

    @property
    def label(self) -> str:
        return f"[Image: {one_line(self.name)}]"

    @property
    def media_type(self) -> str:
        return self.url[len("data:") : self.url.index(";")]

    @property
    def base64(self) -> str:
        return self.url.partition(",")[2]


def with_labels(text: str, images: Sequence[Image]) -> str:
    """`text`, with a line for each image that goes with it."""
    return "\n".join([text, *(image.label for image in images)])


def is_image(data: bytes) -> bool:
    return _FORMAT.match(data) is not None


def image_from_bytes(name: str, data: bytes) -> Image:
    """The format is read from the bytes, since names and labels are often wrong."""
    if not (found := _FORMAT.match(data)):
        raise SetupError(f"{name} is not a PNG, JPEG, GIF or WebP image. Convert it to one.")
    if len(data) > MAX_BYTES:
        raise SetupError(
            f"{name} is too large an image: the limit is {MAX_BYTES / 1e6:g} MB. "
            "Crop it, scale it down or save it as JPEG."
        )
    # A screenshot of a whole page is small in bytes, and very tall.
    if data[12:16] == b"IHDR" and len(data) >= 24:
        width, height = struct.unpack(">II", data[16:24])
        if max(width, height) > _MAX_PIXELS:
            raise SetupError(
                f"{name} is too large an image: it has {width} by {height} pixels, and the limit "
                f"is {_MAX_PIXELS} on a side. Crop it or scale it down."
            )
    return Image(name, f"data:image/{found.lastgroup};base64,{base64.b64encode(data).decode()}")


def image_from_base64(name: str, text: str) -> Image:
    """`text` may also be a whole `data:` URL."""
    encoded = text.partition(",")[2] if text.startswith("data:") else text
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise SetupError(f"The data of {name} is not base64. Attach the image again.") from None
    return image_from_bytes(name, data)


def image_from_file(file: Path) -> Image:
    try:
        if not file.is_file():
            raise SetupError(f"There is no image file at {file}. Check its path.")
        with file.open("rb") as stream:
            return image_from_bytes(file.name, stream.read(MAX_BYTES + 1))
    except (OSError, ValueError) as error:
        raise SetupError(f"The image {file} cannot be read: {error}.") from error


def require_few_enough(images: Sequence[Image]) -> None:
    """Every request carries all of a task's images."""
    if len(images) > _MAX_IMAGES or sum(len(image.url) for image in images) > _MAX_TOTAL_CHARS:
        raise SetupError(
            f"A task takes at most {_MAX_IMAGES} images, of {_MAX_TOTAL_CHARS * 0.75 / 1e6:g} MB "
            "together. Send fewer, or start a new task."
        )
