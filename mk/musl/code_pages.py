"""Prints, as C tables for iconv.c, glibc's mapping of the code pages that musl lacks or cuts short."""

import ctypes
import errno

NUMBERS = [737, 775, 852, 855, 857, 858, 860, 861, 862, 863, 864, 865, 869, 874, 932, 950]
NAMES = [*(f"CP{number}" for number in NUMBERS), "MACINTOSH", "MAC-CYRILLIC", "MAC-CENTRALEUROPE"]
LEAD_BYTE, NO_CHARACTER = 0xD800, 0xFFFF

libc = ctypes.CDLL(None, use_errno=True)
libc.iconv_open.restype = ctypes.c_ssize_t
rows: list[list[int]] = []


def add_row(handle: int, prefix: bytes) -> int:
    """Tabulates each byte that may follow `prefix`, and returns the row's number."""
    row: list[int] = []
    number = len(rows)
    rows.append(row)
    for byte in range(256):
        text, result = prefix + bytes([byte]), ctypes.c_uint16()
        source, target = ctypes.c_char_p(text), ctypes.pointer(result)
        arguments = map(ctypes.byref, [source, ctypes.c_size_t(len(text)), target, ctypes.c_size_t(2)])
        if libc.iconv(ctypes.c_void_p(handle), *arguments) >= 0:
            row.append(result.value)
        elif ctypes.get_errno() == errno.EINVAL:
            row.append(LEAD_BYTE + add_row(handle, text))
        else:
            row.append(NO_CHARACTER)
    return number


def main() -> None:
    print("static const code_page code_pages[] = {")
    for name in NAMES:
        handle = libc.iconv_open(b"UCS-2", name.encode())
        if handle == -1:
            raise SystemExit(f"This system's iconv lacks {name}.")
        print(f'{{ "{name}", {add_row(handle, b"")} }},')
    print("};\nstatic const uint16_t rows[][256] = {")
    for row in rows:
        print("{", ",".join(map(str, row)), "},")
    print("};")


if __name__ == "__main__":
    main()
