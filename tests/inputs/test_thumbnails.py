"""Pictures whose files are small and whose pixels are many."""

import base64
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from cmreport.config import load_config
from cmreport.inputs.thumbnails import PictureFolder
from tests.inputs.helpers import one_model


def thumbnail(name):
    uri = PictureFolder(load_config(one_model("m.csv")), ".").thumbnail(name)
    return uri and Image.open(BytesIO(base64.b64decode(uri.partition(",")[2])))


@pytest.mark.parametrize(("name", "options"), [("a.tiff", {}), ("a.jpg", {"progressive": True})])
def test_a_picture_past_the_limit_is_not_decoded(name, options):
    Image.new("L", (5001, 4000)).save(name, **options)
    assert thumbnail(name) is None


def test_a_plain_jpeg_counts_at_its_reduced_size():
    Image.new("L", (5001, 4000)).save("a.jpg")
    assert thumbnail("a.jpg").width == 128


def test_a_large_scan_keeps_its_range_and_a_large_photograph_its_turn():
    Image.fromarray(np.repeat(np.uint16([[1000, 3000]] * 100), 2000, axis=1)).save("scan.tiff")
    assert np.asarray(thumbnail("scan.tiff"))[0, [0, -1], 0].tolist() == [0, 255]
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in ("turned.png", "turned.tiff"):
        Image.new("RGB", (4000, 250)).save(name, exif=exif)
        assert thumbnail(name).size == (8, 128)
