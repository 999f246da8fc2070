"""write_seeds.py NAME FOLDER: fills a fuzz target's corpus by calling seeds() in seed_NAME.py, if any."""

import importlib
import importlib.util
import sys
from pathlib import Path

module, folder = f"seed_{sys.argv[1]}", Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
if importlib.util.find_spec(module):
    importlib.import_module(module).seeds(folder)
