"""Made-up keys, put together from parts so that no scanner finds one, and a search for them in every stored byte."""

import zlib
from contextlib import suppress

from flybridge.store.user.user_data import data_folder

KEY = "sk_live_" + "A1b2C3d4" * 3
LONG_KEY = "sk-ant-api03-" + "Zq7Lm2Xw9Rt4Vb6Nk1Hs8Pd3Jf5Gc0Y" * 3 + "AA"
PRIVATE_KEY = "\n".join(
    [
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        *(f"MII{n}" + "q7Lm2Xw9Rt4V" * 5 for n in "ABC"),
        "-----END RSA PRIVATE KEY-----",
    ]
)


def places_with(text, *boards):
    """Return each file of these boards and of the data folder that has the text, in any case, or in its name.

    A database's free pages and its journal are read like any bytes, and git's objects are unpacked.
    """
    wanted, found = text.lower().encode(), []
    for file in (file for folder in (*boards, data_folder()) for file in folder.rglob("*")):
        with suppress(FileNotFoundError, IsADirectoryError):
            content = file.read_bytes()
            with suppress(zlib.error):
                content += zlib.decompress(content)
            if wanted in content.lower() or wanted in file.name.lower().encode():
                found.append(file)
    return found
