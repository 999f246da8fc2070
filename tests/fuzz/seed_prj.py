"""One .prj of each dialect."""

from pathlib import Path

BASE = (
    'GEOGCS["GCS_North_American_1983",DATUM["D_North_American_1983",SPHEROID["GRS_1980",6378137.0,'
    '298.257222101],TOWGS84[1,2,3]],PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]'
)
ESRI = (
    f'PROJCS["NAD_1983_UTM_Zone_18N",{BASE},PROJECTION["Transverse_Mercator"],'
    'PARAMETER["False_Easting",500000.0],PARAMETER["Central_Meridian",-75.0],'
    'PARAMETER["Scale_Factor",0.9996],UNIT["Meter",1.0],AXIS["E",EAST],AXIS["N",NORTH]]'
)
VERTICAL = 'VERTCS["NAVD_1988",VDATUM["Mine"],PARAMETER["Direction",1.0],UNIT["Foot",0.3048]]'
WKT2 = (
    'BOUNDCRS[SOURCECRS[PROJCRS["a",BASEGEOGCRS["b",DATUM["c",ELLIPSOID["d",6378388,297,LENGTHUNIT["m",1]]],'
    'PRIMEM["Paris",2.5969213,ANGLEUNIT["grad",0.0157079632679489]]],CONVERSION["e",METHOD["Krovak"],'
    'PARAMETER["False easting",5,LENGTHUNIT["m",1],ID["EPSG",8806]]],CS[Cartesian,2],AXIS["x",south],'
    'AXIS["y",west],LENGTHUNIT["m",1],ID["EPSG",5513]]],TARGETCRS[GEOGCRS["w",ID["EPSG",4326]]],'
    'ABRIDGEDTRANSFORMATION["t",METHOD["m",ID["EPSG",9606]],PARAMETER["x",1]]]'
)
PROJJSON = (
    '{"type":"ProjectedCRS","name":"a\\u00e9","base_crs":{"name":"b","datum":{"name":"c","ellipsoid":'
    '{"name":"d","semi_major_axis":6378137,"semi_minor_axis":6356752}},"coordinate_system":{"subtype":'
    '"ellipsoidal","axis":[{"direction":"north","unit":"degree"},{"direction":"east"}]}},"conversion":'
    '{"method":{"name":"Robinson"},"parameters":[{"name":"False easting","value":1,"unit":"metre"}]},'
    '"coordinate_system":{"axis":[{"direction":"east","unit":{"name":"ft","conversion_factor":0.3}}]},'
    '"id":{"authority":"EPSG","code":1}}'
)
KEYWORDS = "Projection TRANSVERSE\nZone 3\nDatum NAD27\nUnits FEET\nParameters\n1\n-96 30 0\n23 0 0\n0\n0\n"


def seeds(folder: Path) -> None:
    texts = [BASE, ESRI, f"{ESRI},{VERTICAL}", f'COMPD_CS["x",{BASE},{VERTICAL}]', WKT2, PROJJSON, KEYWORDS]
    texts += ["EPSG:2263+6360", f'{{"components":[{{"source_crs":{PROJJSON}}},{{"type":"VerticalCRS"}}]}}']
    for number, text in enumerate(texts):
        (folder / f"{number}.prj").write_text(text)
