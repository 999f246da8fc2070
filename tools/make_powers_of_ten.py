"""Prints engine/base/powers_of_ten.h, the table behind parsing and printing doubles."""

LOWEST, HIGHEST = -342, 324


def leading_bits(exponent: int) -> int:
    """The first 128 bits of 10^exponent, rounded down."""
    scaled: int = (10 ** max(exponent, 0) << 2048) // 10 ** max(-exponent, 0)
    return scaled >> (scaled.bit_length() - 128)


def main() -> None:
    print("/* The first 128 bits of each power of ten, rounded down. Made by tools/make_powers_of_ten.py. */")
    print("#ifndef SM_BASE_POWERS_OF_TEN_H\n#define SM_BASE_POWERS_OF_TEN_H\n\n#include <stdint.h>\n")
    print(f"enum {{ SM_LOWEST_POWER = {LOWEST}, SM_HIGHEST_POWER = {HIGHEST} }};\n")
    print("typedef struct {\n    uint64_t high, low;\n} sm_u128;\n")
    print("/* clang-format off */\nstatic const sm_u128 sm_powers_of_ten[] = {")
    powers = [divmod(leading_bits(exponent), 1 << 64) for exponent in range(LOWEST, HIGHEST + 1)]
    cells = [f"{{ 0x{high:016X}, 0x{low:016X} }}," for high, low in powers]
    for start in range(0, len(cells), 2):
        print("    " + " ".join(cells[start : start + 2]))
    print("};\n/* clang-format on */\n\n#endif")


if __name__ == "__main__":
    main()
