# The conda-forge environment that holds our peers and the Python linters.
# It is made on first use. CONDA_ENV=DIR uses one that you already have, as it is.
OWN_CONDA_ENV := build/conda
CONDA_ENV ?= $(OWN_CONDA_ENV)
IN_CONDA := $(CURDIR)/mk/conda.sh run $(abspath $(CONDA_ENV))

.PHONY: conda bench
conda: $(if $(filter $(OWN_CONDA_ENV),$(CONDA_ENV)),$(OWN_CONDA_ENV)/ready)
$(OWN_CONDA_ENV)/ready: mk/conda-packages.txt
	@mk/conda.sh create $(abspath $(@D)) $< && touch $@

# Spark needs an older Python, and Java, so it has an environment of its own. SPARK_ENV=DIR likewise reuses one.
OWN_SPARK_ENV := build/spark
SPARK_ENV ?= $(OWN_SPARK_ENV)
NPM_DIR := build/npm

.PHONY: spark npm
spark: $(if $(filter $(OWN_SPARK_ENV),$(SPARK_ENV)),$(OWN_SPARK_ENV)/ready)
$(OWN_SPARK_ENV)/ready: mk/spark-packages.txt | conda
	@mk/conda.sh create $(abspath $(@D)) $< && touch $@

# The compilers of the wheel and for macOS have environments of their own too.
$(WHEEL_ENV)/ready: mk/wheel-packages.txt
	@mk/conda.sh create $(abspath $(@D)) $< && touch $@
$(ZIG_ENV)/ready: mk/zig-packages.txt
	@mk/conda.sh create $(abspath $(@D)) $< && touch $@

## macos       compile every source for macOS, with conda-forge's zig
.PHONY: macos objects
macos: $(ZIG_ENV)/ready
	@$(MAKE) BUILD=$(BUILD)/macos objects
objects: $(LIBRARY_OBJECTS) $(COMMAND_OBJECTS) $(BUILD)/obj/tools/python/watch.o

npm: $(NPM_DIR)/ready
$(NPM_DIR)/ready: mk/npm-packages.txt | conda
	@$(IN_CONDA) npm install --prefix $(@D) --no-save --ignore-scripts --no-audit --no-fund --loglevel error \
	    $(shell cat $<) && touch $@

## bench       compare with ogr2ogr, pyogrio and DuckDB (BENCH="--scale 0.1 convert"; see BENCH=--help)
bench: all python-package conda
	@$(IN_CONDA) python bench/run.py --build $(BUILD) $(BENCH)
