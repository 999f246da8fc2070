from pathlib import Path

# Types go by first letters: a int32, d double, e date, g timestamp, h decimal, i text, l boolean.
CONDITIONS = [
    "a > 0 AND NOT (d BETWEEN -1.5e3 AND 2 OR h <> 0.000001)",
    "i LIKE 'a_%' or \"i\" NOT ILIKE '%''É' and l",
    "e >= '1970-01-02' AND g < '2000-01-01T00:00:00' AND a NOT IN (1, NULL, 3.5)",
    "h IS NOT NULL AND a = d AND l = true",
]


def seeds(folder: Path):
    for number, text in enumerate(CONDITIONS):
        (folder / str(number)).write_text(text)
