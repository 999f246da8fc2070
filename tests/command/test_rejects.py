"""The list that --rejects writes."""

import csv

from table_case import TableCase


class Rejects(TableCase):
    def test_no_cell_starts_a_formula(self):
        source = self.save("=2+3.csv", "n,wkt\n1,POINT (1 1)\n2,=SUM(A1)\nx;@A1,POINT (1 1)\n")
        self.convert(source, "out.parquet", "--column-type=n=int32", "--on-error=skip", "--rejects=bad.csv")
        lines = (self.dir / "bad.csv").read_text().splitlines()
        self.assertEqual([row[2] for row in csv.reader(lines)], ["file", "'=2+3.csv", "'=2+3.csv"])
        for delimiter in ",;":
            cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
            self.assertEqual([cell for cell in cells if cell.startswith(tuple("=+-@"))], [])
