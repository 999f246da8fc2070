"""Prints engine/base/letters.h, from the Unicode data of this Python."""

import sys
import unicodedata

LINE = 11
VARIATION_SELECTORS = {*range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)}


def edges() -> list[int]:
    """Unassigned characters go with those before them, which keeps the table short."""
    found: list[int] = []
    for code in range(sys.maxunicode + 1):
        category = unicodedata.category(chr(code))
        is_wanted = (category[0] in "LM" or category == "Nd") and code not in VARIATION_SELECTORS
        if category != "Cn" and is_wanted != len(found) % 2:
            found.append(code)
    return found


def main() -> None:
    numbers = [f"0x{code:05X}," for code in edges()]
    print(f"/* Written by tools/make_letters.py, from Unicode {unicodedata.unidata_version}. */")
    print("/* Where each run of letters, marks and digits begins, and then where it has ended. */")
    print("#ifndef SM_BASE_LETTERS_H\n#define SM_BASE_LETTERS_H\n\n#include <stdint.h>\n")
    print("/* clang-format off */")
    print("static const uint32_t letter_edges[] = {")
    for at in range(0, len(numbers), LINE):
        print("    " + " ".join(numbers[at : at + LINE]))
    print("};\n/* clang-format on */\n\n#endif")


if __name__ == "__main__":
    main()
