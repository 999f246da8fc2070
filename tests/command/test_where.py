"""Selecting rows: --where, --geometry-type and --limit."""

import csv
import io
import random
import sqlite3
from contextlib import closing

import parquets
from table_case import TableCase

PEAKS = """peak,height,range,climbed,icy,wkt
Etna,3357,,1900-05-01,false,POINT (1 1)
K2,8611,Karakoram,1954-07-31,true,POINT (2 2)
Pic d'Anie,2504,Pyrénées,,,POINT (3 3)
50%_hill,,hills,2001-01-01,false,
"""
WORDS = ["", "a", "ab", "Ab", "b", "ba", "it's"]


def literal(rng, column):
    if column == "s":
        return "'" + rng.choice(WORDS).replace("'", "''") + "'"
    return str(rng.choice([rng.randrange(-2, 12), rng.randrange(-4, 24) / 2]))


def condition(rng, depth=0):
    column, negation = rng.choice("ijds"), rng.choice(["", "NOT "])
    kind = rng.randrange(9 if depth < 3 else 6)
    sign = rng.choice(["=", "<>", "!=", "<", "<=", ">", ">="])
    if kind == 0:
        sides = [column, literal(rng, column)]
        rng.shuffle(sides)
        return sign.join(sides)
    if kind == 1:
        return f"{rng.choice('ijd')} {sign} {rng.choice('ijd')}"
    if kind == 2:
        return f"{column} {negation}IN ({literal(rng, column)}, {rng.choice([literal(rng, column), 'NULL'])})"
    if kind == 3:
        return f"{column} {negation}BETWEEN {literal(rng, column)} AND {literal(rng, column)}"
    if kind == 4:
        return f"s {negation}LIKE '{''.join(rng.choices('ab%_', k=rng.randrange(4)))}'"
    if kind == 5:
        return f"{column} IS {negation}NULL"
    return f"{negation}({condition(rng, depth + 1)} {rng.choice(['AND', 'or'])} {condition(rng, depth + 1)})"


class Where(TableCase):
    def test_each_form_of_condition(self):
        self.save("in.csv", PEAKS)
        for where, expected in {
            "height >= 3357": ["Etna", "K2"],
            "range <> 'hills'": ["K2", "Pic d'Anie"],
            "peak = 'Pic d''Anie'": ["Pic d'Anie"],
            "\"range\" ilike 'PYR_N_ES' or HEIGHT is null": ["Pic d'Anie", "50%_hill"],
            "climbed < '1954-07-31'": ["Etna"],
            "icy = true": ["K2"],
            "NOT icy": ["Etna", "50%_hill"],
            "geometry IS NULL": ["50%_hill"],
            "height > 1e9": [],
        }.items():
            with self.subTest(where):
                report = self.again("in.csv", "out.parquet", "--where", where, "--columns", "peak")
                self.assertEqual(self.attributes("out.parquet"), {"peak": expected})
                self.assertEqual(report["rows_filtered"], 4 - len(expected))
                self.shapemill("verify", "out.parquet", "--source", "in.csv")

    def test_random_conditions_agree_with_sqlite_also_when_row_groups_are_skipped(self):
        rng = random.Random(12)

        def holed(value):
            return None if rng.random() < 0.15 else value

        rows = [
            (n, holed(n // 20), holed(rng.randrange(10)), holed(rng.randrange(20) / 2), holed(WORDS[n // 29]))
            for n in range(200)
        ]
        kinds = [parquets.INT32, parquets.INT32, parquets.INT64, parquets.DOUBLE, parquets.BYTES]
        parquets.write(
            self.dir / "raw.parquet",
            [parquets.flat(name, kinds[i], [row[i] for row in rows]) for i, name in enumerate("nijds")],
        )
        self.convert("raw.parquet", "in.parquet", "--row-group-size", "7")
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript("PRAGMA case_sensitive_like = 1; CREATE TABLE t (n, i, j, d, s)")
            db.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", rows)
            for where in (condition(rng) for _ in range(120)):
                expected = [str(n) for (n,) in db.execute(f"SELECT n FROM t WHERE {where}")]
                self.assertEqual(
                    self.columns("in.parquet", "--where", where, "--columns", "n")["n"], expected, where
                )

    def test_a_row_group_that_cannot_match_is_not_read(self):
        self.save("in.csv", "n\n" + "".join(f"{n * n}\n" for n in range(300)))
        self.convert("in.csv", "in.parquet", "--row-group-size", "100")
        damaged = bytearray((self.dir / "in.parquet").read_bytes())
        damaged[40] ^= 0xFF
        self.save("in.parquet", bytes(damaged))
        self.refusal("in.parquet", "out.csv")
        self.assertEqual(self.convert("in.parquet", "out.csv", "--where", "n >= 40000")["rows_filtered"], 200)

    def test_a_mistake_is_shown_with_its_place(self):
        self.save("in.csv", PEAKS)
        for where, complaint in {
            "icy and hieght > 1": "character 9.*hieght",
            "height > > 1": "character 10.*> 1",
            "height = 'tall'": "character 10.*tall",
            "peak = 'K2": "character 8",
            "(" * 5000 + "icy" + ")" * 5000: "64",
        }.items():
            with self.subTest(where[:20]):
                self.assertRegex(self.refusal("in.csv", "out.parquet", "--where", where), complaint)
                self.assertEqual([path.name for path in self.dir.iterdir()], ["in.csv"])


class OtherSelections(TableCase):
    def test_a_limit_counts_the_rows_that_are_kept_across_inputs(self):
        for name in "ab":
            self.save(f"in/{name}.csv", "n\n" + "".join(f"{n}\n" for n in range(100000)))
        report = self.convert("in", "out.parquet", "--where", "n >= 99997", "--limit", "5")
        self.assertEqual(self.columns("out.parquet")["n"], ["99997", "99998", "99999", "99997", "99998"])
        self.assertEqual(report["rows_out"], 5)
        self.shapemill("verify", "out.parquet", "--source", "in")

    def test_a_bad_row_past_the_limit_does_not_count(self):
        self.save("in.csv", "wkt\nPOINT (1 1)\nPOINT (2 2)\nPOINT (oops)\n")
        self.assertEqual(self.convert("in.csv", "out.parquet", "--limit", "2")["rows_out"], 2)

    def test_a_family_has_singles_and_multis(self):
        shapes = [
            "POINT (1 1)",
            "MULTIPOINT ((1 1))",
            "LINESTRING (0 0, 1 1)",
            "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))",
            "",
        ]
        text = io.StringIO()
        csv.writer(text).writerows([("n", "wkt"), *enumerate(shapes)])
        self.save("in.csv", text.getvalue())
        for family, expected in {"point": ["0", "1"], "line": ["2"], "polygon": ["3"]}.items():
            self.assertEqual(self.columns("in.csv", "--geometry-type", family)["n"], expected)
