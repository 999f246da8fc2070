# CI's stages. They share one pool of jobs, so that no core idles while the last test of a stage ends.
STAGES := test lint sanitizers interop aarch64 armhf threads posix static install macos compatible corpus bench
.PHONY: all $(STAGES) packages conda build
all: $(STAGES)
$(STAGES) build: packages
lint interop corpus bench: conda
test lint interop static install compatible corpus bench: build

# The one that `make deps` installs.
export PYTHON := /usr/bin/python3

packages:
	mk/deps.sh build lint fuzz interop aarch64 armhf static dist deb pip bench

conda:
	$(MAKE) conda

# Each of these features is optional, so losing one would otherwise only make tests skip.
build:
	$(MAKE) all python-package
	for feature in ZSTD_STATIC SQLITE GEOS PROJ ISAL BROTLI; do grep -q SM_HAVE_$$feature build/obj/flags || exit; done

# The README's commands.
test:
	$(MAKE) deps demo
	$(MAKE) deps test

lint interop:
	$(MAKE) $@

# One build by clang serves ASan, UBSan and libFuzzer. So that a commit always gets the same inputs, the
# fuzzers stop at a count of runs, and learn nothing from comparisons, which see random addresses.
sanitizers:
	$(MAKE) BUILD=build/fuzz test fuzz FUZZ_LIMIT="-runs=2000 -use_cmp=0 -use_memmem=0 -reload=0"

# TSan and qemu make tests ten times slower, so each gets those that bear on it. `test` runs all of them there.
threads:
	$(MAKE) BUILD=build/tsan $(addprefix unit-,arrow faults output sorter) \
	    $(addprefix command-,batches csv_layout gpkg_reader make_valid pipes reproject) \
	    $(addprefix command-,flatgeobuf geodatabase gpkg_writer head osm shapefile_writer tiles urls)

posix:
	$(MAKE) BUILD=build/posix CFLAGS=-O1 $(addprefix unit-,base cursor output sorter workers) \
	    $(addprefix command-,convert geojson parquet_input pipes reproject resume sort)

aarch64 armhf:
	$(MAKE) BUILD=build/$@ CFLAGS=-O1 unit-tests \
	    $(addprefix command-,convert csv_values geodatabase gpkg_reader shapefile_geometry shapefile_sets viewport)

static:
	$(MAKE) static
	mk/logged.sh build/logs/static.log .ci/try_static.sh build/static/shapemill

macos:
	$(MAKE) macos

install:
	$(MAKE) dist deb wheel
	+mk/logged.sh build/logs/install.log .ci/try_install.sh

# A stage that lacks what it needs fails if it was asked for by name. Else .ci/run ends by saying that it did not run.
not_run = echo "$@: $1" | tee -a build/not-run; $(if $(filter $@,$(MAKECMDGOALS)),false,true)

compatible:
	if git cat-file -e $$(sed -n 's/^RELEASE_COMMIT := //p' mk/test.mk) 2>/dev/null; then $(MAKE) compatible; \
	else $(call not_run,the git history lacks the last release); fi

# The acceptance checks and real files are not part of the project, and run only where they lie beside it.
corpus:
ifneq ($(words $(wildcard ../shared/checks ../shared/corpus)),2)
	$(call not_run,there is no corpus in ../shared)
else
	mk/logged.sh build/logs/corpus.log mk/conda.sh run $(abspath $(or $(CONDA_ENV),build/conda)) \
	    .ci/try_corpus.sh ../shared
endif

bench:
	+mk/logged.sh build/logs/bench.log $(MAKE) bench BENCH="--scale 0.002 --rounds 1"
