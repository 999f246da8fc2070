"""The page of --page, in a browser."""

import geopandas
import shapely

from chromium import visit_in_chromium
from harness import CommandTest

HOSTILE = "</script><img src=x onerror=f()>'\"`+f()+`<!--"


class Page(CommandTest):
    def test_it_shows_every_layer_fitted_to_the_data_and_a_click_gives_attributes_as_text(self):
        layers = {
            "lines": shapely.LineString([(10, 50), (11, 50.2)]),
            "points": shapely.Point(11, 50.5),
            "a <b>": shapely.box(10.2, 50.3, 10.6, 50.6),
        }
        for name, shape in layers.items():
            frame = geopandas.GeoDataFrame({HOSTILE: [HOSTILE], "n": [7]}, geometry=[shape], crs=4326)
            frame.to_file(self.dir / "in.gpkg", layer=name)
        archive = "<i> '#1?%é.pmtiles"
        for folder in ("data", "site"):
            (self.dir / folder).mkdir()
        self.convert("in.gpkg", f"data/{archive}", "--all-layers", "--page", "site/map.html")
        click = {"path": "site/map.html", "click": [10.4, 50.45]}
        for seen in visit_in_chromium(self.dir, click, click | {"ranges": False}):
            self.assertEqual((seen["errors"], seen["problem"], seen["images"]), ([], "", 0))
            self.assertEqual(seen["title"], archive)
            self.assertEqual(len(seen["shown"]), 3)
            self.assertEqual(seen["popup"][1:], [HOSTILE, HOSTILE, "n", "7"])
            self.assertIn(seen["popup"][0], seen["shown"])
            view = shapely.box(*seen["view"])
            self.assertTrue(view.covers(shapely.box(10, 50, 11, 50.6)) and view.area < 2)
