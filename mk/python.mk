## wheel       pack the Python package as build/shapemill-VERSION-*.whl
## keywords    write the Python package's types anew, after a change to the option table
PACKAGE := $(BUILD)/python/shapemill
PACKAGE_SOURCES := $(wildcard tools/python/shapemill/*.py tools/python/shapemill/py.typed)
WATCH_OBJECT := $(BUILD)/obj/tools/python/watch.o

.PHONY: python-package wheel keywords
python-package: $(PACKAGE)/libshapemill.so $(PACKAGE_SOURCES:tools/python/shapemill/%=$(PACKAGE)/%)

$(PACKAGE)/%: tools/python/shapemill/%
	@install -D -m 644 $< $@

# The libraries that Python itself does not need go along. An RPATH, unlike a RUNPATH, lets the interpreter's
# own path supply the others, so that a conda environment does not get the system's SQLite.
$(PACKAGE)/libshapemill.so: $(LIBRARY_OBJECTS) $(WATCH_OBJECT) $(BUILD)/obj/members
	$(call step,LINK) rm -f $(@D)/lib* && $(CC) -shared -s $(SM_LDFLAGS) \
	    -Wl,--exclude-libs,ALL,-Bsymbolic,--disable-new-dtags,-rpath,'$$ORIGIN' \
	    $(LIBRARY_OBJECTS) $(WATCH_OBJECT) $(SM_LIBS) -o $@
	@ldd $@ | awk '$$1 ~ /^lib(isal|xxhash|zstd)\./ { print $$3 }' | xargs -r install -m 644 -t $(@D)

wheel: python-package
	@$(PYTHON) -B tools/python/backend.py $(PACKAGE) $(BUILD)

keywords: python-package
	cd $(BUILD)/python && $(PYTHON) - < $(CURDIR)/tools/python/write_keywords.py > keywords.new
	mv $(BUILD)/python/keywords.new tools/python/shapemill/_keywords.py

-include $(WATCH_OBJECT:.o=.d)
