"""A DLL without code, whose one export stands for a function of another DLL."""

import struct

_PAGE, _SECTOR = 0x1000, 0x200


def forwarding_dll(name, function, target):
    """`target` is written as `dll.function`."""
    exports = _exports(name, function, target)
    headers = bytearray(_SECTOR)

    def put(offset, layout, *values):
        struct.pack_into(f"<{layout}", headers, offset, *values)

    signature, optional, section = 64, 88, 328
    put(0, "2s58xI", b"MZ", signature)
    # x86-64, one section, the size of the optional header, and the flags of a DLL.
    put(signature, "4sHH12xHH", b"PE", 0x8664, 1, section - optional, 0x2022)
    put(optional, "H", 0x20B)  # 64-bit
    put(optional + 24, "QII", 0x1_8000_0000, _PAGE, _SECTOR)  # Its address and alignments.
    put(optional + 48, "H6xII", 6, 2 * _PAGE, _SECTOR)  # Vista or later; sizes of the image and the headers.
    put(optional + 68, "HH", 3, 0x140)  # For the console; it may be moved, and its data does not run.
    put(optional + 108, "III", 16, _PAGE, len(exports))  # The first of 16 directories is the exports.
    put(section, "8sIIII12xI", b".edata", len(exports), _PAGE, _SECTOR, _SECTOR, 0x4000_0040)
    return bytes(headers) + exports.ljust(_SECTOR, b"\0")


def _exports(*texts):
    """The directory, its three tables of one entry each, and the texts that they point to."""
    addresses, names, ordinals, first_text = (_PAGE + offset for offset in (40, 44, 48, 50))
    block = "\0".join([*texts, ""]).encode()
    name, function, target = (first_text + block.index(f"{text}\0".encode()) for text in texts)
    directory = struct.pack("<12x7I", name, 1, 1, 1, addresses, names, ordinals)
    # An address inside the export section is read as the name of another function.
    return directory + struct.pack("<IIH", target, function, 0) + block
