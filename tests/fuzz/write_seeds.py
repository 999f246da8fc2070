"""write_seeds.py NAME FOLDER: calls seeds() in seed_NAME.py, and lists the files for -seed_inputs."""

import importlib
import sys
from pathlib import Path

folder = Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
importlib.import_module(f"seed_{sys.argv[1]}").seeds(folder)
# A folder's own order differs between file systems, and would change what the fuzzer tries.
print(",".join(sorted(map(str, folder.iterdir()))), end="")
