"""`head`: its layout, what it reads, and readers that leave early."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import unicodedata

import layers
import shapefiles as sf
import towns
from harness import HANG_SECONDS, SHAPEMILL
from table_case import FORMATS, TableCase

NO_COLUMNS = {name: value for name, value in os.environ.items() if name != "COLUMNS"}


def places(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W") for c in text)


class Head(TableCase):
    def head(self, *args, **options):
        return self.shapemill("head", *args, **{"env": NO_COLUMNS, **options}).stdout.decode().splitlines()

    def test_the_layout(self):
        self.save(
            "in.csv",
            "n,name,wkt\n7,Ash,POINT (1.23456789 2)\n"
            '1200,,"LINESTRING Z (0 1 2,3 4 5)"\n3,Elm,\n4,x,POLYGON EMPTY\n',
        )
        expected = [
            "   n  name  geometry",
            "----  ----  ------------------------------------",
            "   7  Ash   POINT (1.234568 2)",
            "1200  NULL  LINESTRING Z (0 1 2, ... 2 vertices)",
            "   3  Elm   NULL",
            "   4  x     POLYGON EMPTY",
        ]
        self.assertEqual(self.head("in.csv"), expected)

    def test_every_format_and_a_pipe(self):
        for extension in FORMATS:
            lines = self.head(self.one_row(f"in/a.{extension}", n=5, word="oak"))
            self.assertEqual(
                [line.split() for line in lines[::2]],
                [["n", "word", "geometry"], ["5", "oak", "POINT", "(1", "2)"]],
            )
        self.assertEqual(self.head("-", "--from", "csv", input="a,b\n1,x\n"), ["a  b", "-  -", "1  x"])
        self.assertEqual(len(self.head("in")), 2 + len(FORMATS))

    def test_ten_rows_unless_a_selection_says_otherwise(self):
        source = towns.write(self.dir / "in.csv", 300)

        def ids(*options):
            return [int(line.split()[0]) for line in self.head(source, *options)[2:]]

        self.assertEqual(ids(), list(range(10)))
        self.assertEqual(ids("--limit", 2), [0, 1])
        self.assertEqual(ids("--where", "id > 296"), [297, 298, 299])
        self.assertEqual(
            self.head(source, "--columns", "zone", "--bbox", "0,0,1,1"), ["zone  geometry", "----  --------"]
        )
        self.assertIn(
            "--sort does not apply to head", self.shapemill("head", source, "--sort", "id", expect=2).stderr
        )

    def test_nothing_in_a_file_reaches_the_terminal_as_a_command(self):
        self.save("in.csv", 'a\x1b[1m,lon,lat\n"Ash\x1b[2J\r\n\t\x9b\u202e",1,2\n')
        lines = self.head("in.csv")
        self.assertEqual(len(lines), 3)
        self.assertIn(r"Ash\x1B[2J", lines[2])
        self.assertTrue("".join(lines).isprintable(), lines)

    def test_wide_and_combining_characters_are_aligned(self):
        self.save("in.csv", "name,n\n東京都,1\ne\u0301te\u0301,2\nplain,3\n" + "長" * 90 + ",4\n")
        for width in (25, 26, 200):
            self.assertEqual(len({places(line) for line in self.head("in.csv", "--width", width)}), 1)

    def test_it_fits_any_width_and_names_what_it_leaves_out(self):
        names = [f"column_{i}" for i in range(30)]
        self.save(
            "in.csv",
            f"big,{','.join(names)},wkt\n123456789012345678,{'some long text ' * 9}{',x' * 29},POINT (1 2)\n",
        )
        for width in (1, 5, 20, 40, 80, 150):
            lines = self.head("in.csv", env={**os.environ, "COLUMNS": str(width)})
            self.assertLessEqual(max(map(len, lines)), width)
        self.assertRegex(lines[2], r"^123456789012345678  some long .*\.\.\.  x .* POINT \(1 2\)$")
        self.assertRegex(lines[3], r"^\d+ more columns, for --columns: column_\d+, ")
        self.assertEqual(self.head("in.csv")[0].split(), ["big", *names, "geometry"])

    def test_it_asks_the_terminal_for_its_width(self):
        self.save("in.csv", f"a,b\n{'x' * 200},1\n")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 47, 0, 0))
        self.shapemill("head", "in.csv", stdout=terminal, env=NO_COLUMNS)
        self.assertEqual(len(os.read(screen, 4096).splitlines()[0]), 47)

    def test_it_reads_no_further_than_its_rows(self):
        rows = 200_000_000  # A sparse .dbf of 40 GB, whose later rows are all zeros.
        table = bytearray(sf.table([sf.Field("NAME", "C", 199)], [[f"row {n}"] for n in range(20)])["dbf"])
        table[4:8] = struct.pack("<I", rows)
        with open(self.dir / "huge.dbf", "wb") as file:
            file.write(table)
            file.truncate(struct.unpack_from("<H", table, 8)[0] + 200 * rows)
        self.assertEqual(self.head("huge.dbf")[2:], [f"row {n}" for n in range(10)])
        self.save("torn.csv", "a,b\n" + "1,2\n" * 1_000_000 + '1,2,3,"\n')
        self.assertEqual(len(self.head("torn.csv")), 12)

    def test_a_long_table_has_each_row_once_though_a_type_widens(self):
        values = [*map(str, range(200_000)), "0.5"]
        self.save("in.csv", "a,b\n" + "".join(f"{value},1\n" for value in values))
        lines = self.head("in.csv", "--limit", 10**6, "--memory", "8M")
        self.assertEqual([line.split()[0] for line in lines if line.endswith("1")], values)

    def test_memory_does_not_follow_the_limit(self):
        source = layers.write_lines(self.dir / "in", 300_000)
        self.assertLess(self.peak_mib("head", source, "--limit", 10**6, "--memory", "8M"), 8)

    def test_a_reader_that_leaves_early_causes_no_message(self):
        self.convert(towns.write(self.dir / "in.csv", 20_000), "in.parquet", "--crs", "4326")
        for command in [
            "head in.parquet --limit 20000",
            "info in.parquet",
            "verify in.parquet --json --quiet",
            "convert in.parquet /dev/stdout --to csv",
            *(
                f"convert in.parquet - --to {name}"
                for name in ("csv", "geojsonseq", "parquet", "fgb --no-index")
            ),
        ]:
            drain, sink = os.pipe()
            os.close(drain)
            done = subprocess.run(
                [SHAPEMILL, *command.split()],
                cwd=self.dir,
                stdout=sink,
                stderr=subprocess.PIPE,
                timeout=HANG_SECONDS,
            )
            os.close(sink)
            self.assertEqual((done.returncode, done.stderr), (1, b""), command)

    def test_any_other_failure_to_print_is_named(self):
        with open("/dev/full", "wb") as full:
            message = self.shapemill("head", self.one_row("in.shp", n=1), stdout=full, expect=1).stderr
        self.assertRegex(message, r"^shapemill: cannot write to standard output: No space left on device\n$")
