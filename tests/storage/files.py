"""Opening and rewriting saved files with the standard tools alone."""

import io
import json
import zipfile

import numpy as np


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop("manifest.json")), members


def pack(path, manifest, members):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def as_array(data):
    return np.load(io.BytesIO(data))


def as_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()
