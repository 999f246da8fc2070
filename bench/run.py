"""Races shapemill against its peers, and prints Markdown tables. docs/benchmarks.md gives the method."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import pyarrow
import pyogrio

import workloads
from boundary import write_boundary
from chart import memory_chart
from devices import race_shapelib
from measure import Entrant, evict, files_of, race
from postgres import postgis_server
from pruning import percent_read
from tile import tile
from tile_osm import tile_osm
from urls import race_over_s3

HERE = Path(__file__).resolve().parent
SHAPEFILES = list(workloads.LAYERS)
WRITERS = ["parquet", "gpkg", "shp", "shp.zip", "fgb", "csv", "geojsonl"]
READERS = [*WRITERS, "geojson", "gdb"]
Row = dict[str, str]


@dataclass
class Bench:
    build: Path
    data: Path
    scratch: Path
    results: Path
    rounds: int
    threads: int
    real_layers: list[Path]
    extracts: list[Path]

    def source(self, name: str) -> Path:
        return self.scratch / name if "." in name else workloads.path_of(self.data, name)

    def ours(self, name: str, *options: object, to: str = "parquet", program: str = "shapemill") -> Entrant:
        source, output = self.source(name), self.scratch / f"ours.{to}"
        command = [self.build / program, "convert", source, output, "--threads", self.threads, *options]
        return Entrant("shapemill", command + ["--crs", "EPSG:4326"] * (".csv" in source.name), output)

    def ogr2ogr(self, name: str, *options: str, to: str = "parquet", stem: str = "ogr2ogr") -> Entrant:
        source, output = self.source(name), self.scratch / f"{stem}.{to}"
        command = ["ogr2ogr", output, f"/vsigzip/{source}" if source.suffix == ".gz" else source, *options]
        if ".csv" in source.name:
            command += ["-oo", "GEOM_POSSIBLE_NAMES=geometry", "-oo", "KEEP_GEOM_COLUMNS=NO"]
            command += ["-oo", "AUTODETECT_TYPE=YES", "-a_srs", "EPSG:4326"]
        if to in ("gpkg", "fgb"):
            command += ["-nlt", "PROMOTE_TO_MULTI"]
        elif to == "csv":
            command += ["-lco", "GEOMETRY=AS_WKT", "-lco", "GEOMETRY_NAME=geometry"]
        elif to == "parquet":
            command += ["-lco", "COMPRESSION=ZSTD", "-lco", "COMPRESSION_LEVEL=3"]
        return Entrant("ogr2ogr", command, output)

    def python(self, label: str, job: str, name: str, writes: bool = True, to: str = "parquet") -> Entrant:
        output = self.scratch / f"{job}.{to}"
        command = ["env", f"PYTHONPATH={self.build / 'python'}", sys.executable]
        command += map(str, [HERE / "jobs.py", job, self.source(name), output, self.threads])
        return Entrant(label, command, output if writes else None, times_itself=True)

    def io_limit(self, name: str, like: Path) -> Entrant:
        """Reads the input while writing and syncing as many bytes as the file `like` holds."""
        script = """size=$(stat -c %s "$1") output=$2; shift 2; cat "$@" >/dev/null &
            dd if=/dev/zero of="$output" bs=1M count="$size" iflag=count_bytes conv=fsync && wait $!"""
        output = self.scratch / "limit.bin"
        return Entrant(
            "I/O limit", ["sh", "-c", script, "sh", like, output, *files_of(self.source(name))], output
        )


def standings(job: str, entrants: Sequence[Entrant], rounds: int) -> Iterator[Row]:
    """A row for each entrant. Ours comes first, and the ratios compare it with each peer."""
    race(entrants, rounds)
    ours = entrants[0]
    for entrant in entrants:
        is_peer = entrant is not ours
        row = {"job": "" if is_peer else job, "program": entrant.label}
        row |= {"seconds": f"{entrant.seconds:.2f}", "peak MiB": f"{entrant.mib:.0f}"}
        row["our speed"] = f"{ours.speed_over(entrant):.1f}x" if is_peer else ""
        if ours.output:
            row["output MB"] = f"{entrant.size / 1e6:.1f}"
            row["our size"] = f"{ours.size / entrant.size:.2f}" if is_peer else ""
        yield row


def convert(bench: Bench) -> Iterator[Row]:
    """Shapefile to GeoParquet"""
    for name in SHAPEFILES:
        peers = [bench.ogr2ogr(name), bench.python("pyogrio into pyarrow", "pyogrio_stream", name)]
        yield from standings(name, [bench.ours(name), *peers], bench.rounds)


def real(bench: Bench) -> Iterator[Row]:
    """Real shapes, tiled to 150 MB, to GeoParquet"""
    for layer in bench.real_layers:
        tile(layer, bench.source("tiled.shp"))
        yield from standings(layer.stem, [bench.ours("tiled.shp"), bench.ogr2ogr("tiled.shp")], bench.rounds)
        for part in bench.scratch.glob("tiled.*"):
            part.unlink()


def cores(bench: Bench) -> Iterator[Row]:
    """What more cores could gain: a projection from the tasks' CPU clocks, not a measurement"""
    for name, to in [*((name, "parquet") for name in [*SHAPEFILES, "footprints"]), ("buildings", "gpkg")]:
        entrant = bench.ours(name, "--time-tasks", "--json", to=to)
        runs = (
            subprocess.check_output(entrant.prepare(), stderr=subprocess.DEVNULL) for _ in range(bench.rounds)
        )
        share = statistics.median(run["chain_seconds"] / run["cpu_seconds"] for run in map(json.loads, runs))
        row = {"job": f"{bench.source(name).name} to {to}", "longest ordered chain": f"{share:.0%}"}
        yield row | {f"at most, on {count} cores": f"{min(count, 1 / share):.1f}x" for count in (8, 16)}


def limits(bench: Bench) -> Iterator[Row]:
    """Where the time goes, in seconds"""
    for name in SHAPEFILES:
        default, single, cold = bench.ours(name), bench.ours(name, "--threads", 1), bench.ours(name)
        cold.before = partial(evict, bench.source(name))
        entrants = {
            "default": default,
            "I/O limit": bench.io_limit(name, like=bench.scratch / "ours.parquet"),
            "one thread": single,
            "no compression": bench.ours(name, "--compression", "none"),
            "8 MiB": bench.ours(name, "--memory", "8M"),
        }
        if (bench.build / "static/shapemill").exists():
            entrants["static binary"] = bench.ours(name, program="static/shapemill")
        entrants["cold cache"] = cold
        race(list(entrants.values()), bench.rounds)
        seconds = {label: f"{entrant.seconds:.2f}" for label, entrant in entrants.items()}
        yield {"job": name, **seconds, "gain from threads": f"{default.speed_over(single):.2f}x"}


def sort(bench: Bench) -> Iterator[Row]:
    """Spatial sort"""
    entrants = [
        bench.ours("buildings", "--sort", "hilbert"),
        bench.ogr2ogr("buildings", "-lco", "SORT_BY_BBOX=YES"),
    ]
    # One round, as ogr2ogr takes about a minute.
    for row, entrant in zip(standings("buildings", entrants, 1), entrants, strict=True):
        assert entrant.output
        yield row | {"a box query reads": f"{percent_read(entrant.output):.1f}%"}
    for name, options in [("unsorted", []), ("sorted", ["--sort", "hilbert"])]:  # The README's pictures.
        drawn, program = bench.scratch / f"buildings-{name}.parquet", bench.build / "shapemill"
        subprocess.run(
            [program, "convert", bench.source("buildings"), drawn, "--quiet", *options], check=True
        )
        subprocess.check_output([program, "info", drawn, "--picture", bench.results / f"{name}.svg"])


def reproject(bench: Bench) -> Iterator[Row]:
    """Reprojecting to GeoParquet"""
    for name, crs in [("parcels", "EPSG:4326"), ("buildings", "EPSG:3857")]:
        entrants = [bench.ours(name, "--to-crs", crs), bench.ogr2ogr(name, "-t_srs", crs)]
        yield from standings(f"{name} to {crs}", entrants, bench.rounds)


def clip(bench: Bench) -> Iterator[Row]:
    """Clipping to a boundary of 5,000 vertices round half of the rows, on a tenth of the buildings"""
    rows = pyogrio.read_info(bench.source("buildings"))["features"] // 10
    subprocess.run(
        bench.ogr2ogr("buildings", "-limit", str(rows), to="shp", stem="tenth").prepare(), check=True
    )
    edge = bench.scratch / "edge.shp"
    write_boundary(bench.source("tenth.shp"), edge)
    entrants = [bench.ours("tenth.shp", "--clip", edge), bench.ogr2ogr("tenth.shp", "-clipsrc", str(edge))]
    yield from standings("buildings", entrants, 1)  # One round, as ogr2ogr takes about a minute.


def postgis(bench: Bench) -> Iterator[Row]:
    """To PostGIS: the script alone, and a whole load with its index"""
    source = bench.source("buildings")
    ours = [bench.build / "shapemill", "convert", source, "-", "--to=postgis", "--threads", bench.threads]
    theirs = ["shp2pgsql", "-D", "-I", "-s", 4326, source, "buildings"]

    def piped(into: str, before: Callable[[], object] | None = None) -> list[Entrant]:
        return [
            Entrant(label, ["bash", "-o", "pipefail", "-c", f'"$@" {into}', "bash", *words], before=before)
            for label, words in [("shapemill", ours), ("shp2pgsql", theirs)]
        ]

    yield from standings("buildings, script", piped(">/dev/null"), bench.rounds)
    with postgis_server() as psql:
        empty = partial(
            subprocess.check_call, [*psql, "-c", "DROP TABLE IF EXISTS buildings", "-c", "CHECKPOINT"]
        )
        yield from standings("buildings, loaded", piped(f"| {shlex.join(psql)}", empty), bench.rounds)


def gpkg(bench: Bench) -> Iterator[Row]:
    """To GeoPackage, with its R-tree"""
    for name in ("buildings", "footprints"):
        entrants = [bench.ours(name, to="gpkg"), bench.ogr2ogr(name, to="gpkg")]
        yield from standings(bench.source(name).name, entrants, bench.rounds)


def append(bench: Bench) -> Iterator[Row]:
    """Adding the buildings to a GeoPackage that has them once"""
    first = bench.ogr2ogr("buildings", "-nln", "old", to="gpkg")
    first.run()
    existing = (bench.scratch / "ogr2ogr.gpkg").rename(bench.scratch / "existing.gpkg")
    for job, layer in [("as rows", "old"), ("as a layer", "new")]:
        entrants = [
            bench.ours("buildings", "--if-exists", "append", "--output-layer", layer, to="gpkg"),
            bench.ogr2ogr("buildings", "-append", "-nln", layer, to="gpkg"),
        ]
        for entrant in entrants:
            assert entrant.output
            entrant.before = partial(copy_to_disk, existing, entrant.output)
        yield from standings(job, entrants, bench.rounds)


def copy_to_disk(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    os.sync()


def writers(bench: Bench) -> Iterator[Row]:
    """Shapefile and FlatGeobuf"""
    for to in ("shp", "shp.zip", "fgb"):
        entrants = [
            bench.ours("buildings", "--if-exists=overwrite", to=to),
            bench.ogr2ogr("buildings", to=to),
        ]
        yield from standings(f"buildings to .{to}", entrants, bench.rounds)
    name = (bench.scratch / "ogr2ogr.fgb").rename(bench.scratch / "buildings.fgb").name
    yield from standings(f"{name} to Parquet", [bench.ours(name), bench.ogr2ogr(name)], bench.rounds)


def tiles(bench: Bench) -> Iterator[Row]:
    """To PMTiles, up to zoom 14, on a quarter of the buildings"""
    rows = pyogrio.read_info(bench.source("buildings"))["features"] // 4
    entrants = [
        bench.ours("buildings", "--limit", rows, "--max-zoom", 14, to="pmtiles"),
        bench.ogr2ogr("buildings", "-limit", str(rows), "-dsco", "MAXZOOM=14", to="pmtiles"),
    ]
    yield from standings("buildings", entrants, 1)  # ogr2ogr takes minutes.


def pairs(bench: Bench) -> Iterator[Row]:
    """Every reader against every writer: our speed over ogr2ogr's, on a tenth of the buildings"""
    rows = pyogrio.read_info(bench.source("buildings"))["features"] // 10
    for reader in READERS:
        name = f"pair.{reader}"
        maker = bench.ogr2ogr("buildings", "-limit", str(rows), to=reader, stem="pair")
        subprocess.run(maker.prepare(), check=True)
        row = {"job": f".{reader}"}
        for to in WRITERS:
            ours, theirs = bench.ours(name, "--if-exists=overwrite", to=to), bench.ogr2ogr(name, to=to)
            race([ours, theirs], 1)
            row[f"to .{to}"] = f"{ours.speed_over(theirs):.1f}x"
        yield row


def gdb(bench: Bench) -> Iterator[Row]:
    """File Geodatabase to GeoParquet"""
    name = "buildings.gdb"
    subprocess.run(
        ["ogr2ogr", "-f", "OpenFileGDB", bench.source(name), bench.source("buildings")], check=True
    )
    yield from standings(name, [bench.ours(name), bench.ogr2ogr(name)], bench.rounds)


def csv(bench: Bench) -> Iterator[Row]:
    """Gzipped CSV to GeoParquet"""
    peers = [bench.ogr2ogr("footprints"), bench.python("DuckDB", "duckdb_csv", "footprints")]
    yield from standings("footprints", [bench.ours("footprints"), *peers], bench.rounds)


def geojson(bench: Bench) -> Iterator[Row]:
    """GeoJSONSeq to GeoParquet"""
    yield from standings("features", [bench.ours("features"), bench.ogr2ogr("features")], bench.rounds)


def nested(bench: Bench) -> Iterator[Row]:
    """Nested Parquet to GeoParquet"""
    keep = ("--nested", "keep")
    rewrite = [bench.ours("places", *keep), bench.python("DuckDB", "duckdb_parquet", "places")]
    yield from standings("places, rewritten", rewrite, bench.rounds)
    in_order = [
        bench.ours("places", *keep, "--sort", "hilbert"),
        bench.ogr2ogr("places", "-lco", "SORT_BY_BBOX=YES"),
    ]
    yield from standings("places, sorted", in_order, 1)


def osm(bench: Bench) -> Iterator[Row]:
    """OpenStreetMap, tiled, to GeoParquet"""
    source, text, table = (
        bench.source("tiled.osm.pbf"),
        bench.scratch / "osmium.geojsonl",
        bench.scratch / "gdal.db",
    )
    for extract, megabytes in itertools.product(
        bench.extracts, (27, 270)
    ):  # As the copies' own files would be.
        copies = max(round(megabytes * 1e6 / extract.stat().st_size), 1)
        tile_osm(extract, copies, source)
        # The rows differ: osmium gives closed ways twice, and GDAL's five layers need a GeoPackage.
        peers = [
            Entrant("osmium export", ["osmium", "export", source, "-f", "geojsonseq", "-o", text], text),
            Entrant("ogr2ogr", ["ogr2ogr", "-f", "GPKG", "-lco", "SPATIAL_INDEX=NO", table, source], table),
        ]
        yield from standings(f"{extract.name} times {copies}", [bench.ours(source.name), *peers], 1)


def arrow(bench: Bench) -> Iterator[Row]:
    """Shapefile to an Arrow table in memory"""
    for name in ("buildings", "roads"):
        entrants = [
            bench.python("shapemill.read", "shapemill_arrow", name, writes=False),
            bench.python("pyogrio.read_arrow", "pyogrio_arrow", name, writes=False),
        ]
        yield from standings(name, entrants, bench.rounds)


def frames(bench: Bench) -> Iterator[Row]:
    """A GeoDataFrame in memory to a file"""
    for name, (to, method) in itertools.product(
        ("buildings", "roads"), [("gpkg", "to_file"), ("parquet", "to_parquet")]
    ):
        entrants = [
            bench.python("shapemill.write", "shapemill_write", name, to=to),
            bench.python(f"GeoDataFrame.{method}", "geopandas_write", name, to=to),
        ]
        yield from standings(f"{name} to .{to}", entrants, bench.rounds)


def cursor(bench: Bench) -> Iterator[Row]:
    """The cursor and the index on the buildings, against shapelib"""
    return race_shapelib(bench.build, bench.source("buildings"), bench.scratch, bench.rounds)


def urls(bench: Bench) -> Iterator[Row]:
    """Boxes out of the sorted buildings in S3, with 30 ms added to each request"""
    return race_over_s3(bench.build, bench.source("buildings"), bench.scratch, bench.rounds)


def memory(bench: Bench) -> Iterator[Row]:
    """Memory over time"""
    entrants = [bench.ours("buildings"), bench.ogr2ogr("buildings")]
    entrants[0].run()
    series = {entrant.label: entrant.trace_memory() for entrant in entrants}
    (bench.results / "memory.svg").write_text(memory_chart("buildings to GeoParquet", series))
    return iter(())


SECTIONS: dict[Callable[[Bench], Iterator[Row]], list[str]] = {
    convert: SHAPEFILES,
    real: [],
    limits: SHAPEFILES,
    cores: [*SHAPEFILES, "footprints"],
    sort: ["buildings"],
    reproject: ["parcels", "buildings"],
    clip: ["buildings"],
    postgis: ["buildings"],
    gpkg: ["buildings", "footprints"],
    append: ["buildings"],
    writers: ["buildings"],
    tiles: ["buildings"],
    pairs: ["buildings"],
    gdb: ["buildings"],
    csv: ["footprints"],
    geojson: ["features"],
    nested: ["places"],
    osm: [],
    arrow: ["buildings", "roads"],
    frames: ["buildings", "roads"],
    cursor: ["buildings"],
    urls: ["buildings"],
    memory: ["buildings"],
}


def table(rows: Iterator[Row]) -> Iterator[str]:
    for index, row in enumerate(rows):
        if index == 0:
            yield f"| {' | '.join(row)} |"
            yield "|" + "".join("---|" if key in ("job", "program") else "--:|" for key in row)
        yield f"| {' | '.join(row.values())} |"


def report(bench: Bench, sections: Sequence[Callable[[Bench], Iterator[Row]]], scale: float) -> Iterator[str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    version = subprocess.check_output([bench.build / "shapemill", "--version"], text=True).strip()
    yield f"{processor[1] if processor else os.uname().machine}, {len(os.sched_getaffinity(0))} cores."
    yield f"{version} on {bench.threads} threads, GDAL {pyogrio.__gdal_version_string__},"
    yield f"pyogrio {pyogrio.__version__}, pyarrow {pyarrow.__version__}, DuckDB {duckdb.__version__}."
    yield f"Scale {scale:g}, rounds {bench.rounds}."
    for section in sections:
        yield f"\n### {section.__doc__}\n"
        if section is memory:
            yield "![Resident memory over time, beside ogr2ogr's](memory.svg)"
        yield from table(section(bench))


def main() -> None:
    by_name = {section.__name__: section for section in SECTIONS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(by_name)}; all by default")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the command and library are")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows of each workload")
    parser.add_argument("--data", type=Path, help="where the workloads are kept; missing ones are written")
    parser.add_argument("--shapefile", type=Path, action="append", default=[], help="a layer for `real`")
    parser.add_argument("--extract", type=Path, action="append", default=[], help="a small PBF for `osm`")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(by_name):
        parser.error(f"no such section: {', '.join(unknown)}")
    sections = [by_name[name] for name in args.sections or by_name]
    for section, option in [(real, "shapefile"), (osm, "extract")]:
        if section in sections and not getattr(args, option):
            if args.sections:
                parser.error(f"the section {section.__name__} needs a file, by --{option}")
            sections.remove(section)
    results = args.build / "bench"
    data = args.data or results / f"scale-{args.scale:g}"

    needed = {name for section in sections for name in SECTIONS[section]}
    if missing := sorted(name for name in needed if not workloads.path_of(data, name).exists()):
        print(f"Writing {', '.join(missing)} to {data}", file=sys.stderr)
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(workloads.write, data, scale=args.scale), missing))

    results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=results) as scratch, open(results / "results.md", "w") as saved:
        bench = Bench(
            args.build.resolve(),
            data,
            Path(scratch),
            results,
            args.rounds,
            args.threads,
            args.shapefile,
            args.extract,
        )
        for line in report(bench, sections, args.scale):
            print(line, flush=True)
            print(line, file=saved)
    print(f"\nSaved in {results}", file=sys.stderr)


if __name__ == "__main__":
    main()
