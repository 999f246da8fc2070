"""The build backend that pip calls (PEP 517). It needs only make and the standard library.

`python backend.py PACKAGE FOLDER` packs a package that is already built, as `make wheel` does.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIBRARY_VERSION = re.findall(r'SM_VERSION "(.*)"', (ROOT / "engine/shapemill.h").read_text("utf-8"))[0]
VERSION = LIBRARY_VERSION.replace("-dev", ".dev0")  # A wheel's version cannot have a dash.
NAME = f"shapemill-{VERSION}"
# The library is loaded by ctypes, so one wheel serves every version of Python.
TAG = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

METADATA = f"""\
Metadata-Version: 2.2
Name: shapemill
Version: {VERSION}
Summary: Converts bulky vector files fast and in flat memory
License: MIT
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Requires-Python: >=3.10
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text("utf-8")}""".encode()

WHEEL = f"Wheel-Version: 1.0\nGenerator: shapemill\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()
SCRIPTS = b"[console_scripts]\nshapemill = shapemill._command:main\n"


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def pack_wheel(package: Path, folder: Path) -> str:
    about = f"{NAME}.dist-info"
    files = {
        f"shapemill/{path.name}": path.read_bytes() for path in sorted(package.iterdir()) if path.is_file()
    }
    files |= {f"{about}/{name}": (ROOT / name).read_bytes() for name in ("LICENSE", "NOTICE")}
    files |= {f"{about}/METADATA": METADATA, f"{about}/WHEEL": WHEEL, f"{about}/entry_points.txt": SCRIPTS}
    record = "".join(record_line(*entry) for entry in files.items()) + f"{about}/RECORD,,\n"
    files[f"{about}/RECORD"] = record.encode()
    wheel = folder / f"{NAME}-{TAG}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # With a fixed date, so that the same build gives the same bytes.
            entry.external_attr = (0o100755 if name == "shapemill/shapemill" else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # A newer compiler's warnings must not stop an installation.
    make = ["make", "-s", f"-j{os.cpu_count() or 1}", "BUILD=build", "WERROR=", "python-package"]
    subprocess.run(make, cwd=ROOT, check=True)
    return pack_wheel(ROOT / "build/python/shapemill", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for name in tracked:
            archive.add(ROOT / name, f"{NAME}/{name}")
        about = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        about.size = len(METADATA)
        archive.addfile(about, io.BytesIO(METADATA))
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    print(Path(sys.argv[2], pack_wheel(Path(sys.argv[1]), Path(sys.argv[2]))))
