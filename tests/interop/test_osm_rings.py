"""Relations whose rings touch in every way, against shapely."""

import itertools
import random

import pyarrow.parquet as pq
import shapely

from osm_files import Node, Relation, Way, pbf
from table_case import TableCase

SIDE = 9


def node_id(x, y):
    return 1 + int(x) * (SIDE + 1) + int(y)


def cut_up(ring, rng):
    """A closed ring as ways that run either way."""
    ids = [node_id(*point) for point in ring.segmentize(1).coords]
    cuts = sorted({0, len(ids) - 1, *rng.sample(range(len(ids)), 2)})
    return [ids[a : b + 1][:: rng.choice([1, -1])] for a, b in itertools.pairwise(cuts)]


class Rings(TableCase):
    def test_any_set_of_cells_gives_a_valid_polygon_of_just_those(self):
        rng = random.Random(3)
        grid = list(itertools.product(range(SIDE), repeat=2))
        objects = [Node(node_id(x, y), x, y) for x, y in itertools.product(range(SIDE + 1), repeat=2)]
        frame, ids, expected = shapely.box(0, 0, SIDE, SIDE), itertools.count(1), []
        for number in range(300):
            cells = [shapely.box(x, y, x + 1, y + 1) for x, y in rng.sample(grid, rng.randrange(1, 70))]
            area = shapely.union_all(cells)
            if number % 2:  # Each cell is an inner ring, and they share edges.
                area, rings = frame - area, [frame.exterior, *(cell.exterior for cell in cells)]
            else:
                rings = shapely.get_rings(shapely.get_parts(area))
            whole = [[node_id(*point) for point in ring.segmentize(1).coords] for ring in rings]
            paths = whole if number % 2 else [path for ring in rings for path in cut_up(ring, rng)]
            ways = [Way(next(ids), path) for path in paths]
            members = [way.id for way in ways] + [ways[0].id] * (number % 5 == 0)  # One is listed twice.
            rng.shuffle(members)
            objects += [*ways, Relation(number, members)]
            expected.append(area)
        self.convert(self.save("in.osm.pbf", pbf(objects)), "out.parquet")
        shapes = shapely.from_wkb(pq.read_table(self.dir / "out.parquet")["geometry"].to_pylist())
        for number, (shape, area) in enumerate(zip(shapes, expected, strict=True)):
            self.assertEqual(shapely.is_valid_reason(shape), "Valid Geometry", number)
            self.assertTrue(shape.equals(area) and shape.geoms[0].exterior.is_ccw, number)
