"""The `shapemill` command that pip installs."""

import os
import sys


def main() -> None:
    """Gives way to the program in this folder, so that Python takes none of its memory."""
    program = os.path.join(os.path.dirname(__file__), "shapemill")
    # A conda environment has its PROJ, GEOS and libcurl beside the interpreter.
    variable = "DYLD_FALLBACK_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
    folders = filter(None, [os.environ.get(variable), os.path.join(sys.base_prefix, "lib")])
    os.execve(program, ["shapemill", *sys.argv[1:]], {**os.environ, variable: ":".join(folders)})
