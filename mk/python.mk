## wheel       pack the Python package as a manylinux wheel in build/, with conda-forge's tools
## keywords    write the Python package's types anew, after a change to the option table
PACKAGE := $(BUILD)/python/shapemill
PACKAGE_SOURCES := $(wildcard tools/python/shapemill/*.py tools/python/shapemill/py.typed)
WATCH_OBJECT := $(BUILD)/obj/tools/python/watch.o

.PHONY: python-package wheel keywords
python-package: $(PACKAGE)/libshapemill.so $(PACKAGE)/shapemill $(PACKAGE_SOURCES:tools/python/shapemill/%=$(PACKAGE)/%)

$(PACKAGE)/%: tools/python/shapemill/%
	@mkdir -p $(@D) && cp $< $@

$(PACKAGE)/libshapemill.so: $(LIBRARY_OBJECTS) $(WATCH_OBJECT) $(BUILD)/obj/members
	$(call step,LINK) $(CC) $(call shared,libshapemill.so) $(SM_LDFLAGS) $(PACKAGE_LDFLAGS) \
	    $(LIBRARY_OBJECTS) $(WATCH_OBJECT) $(SM_LIBS) -o $@

# The library above needs Python, so the command has a copy of its own.
$(PACKAGE)/shapemill: $(COMMAND_OBJECTS) $(BUILD)/internal.a
	$(call step,LINK) $(CC) $(SM_LDFLAGS) -s $^ $(SM_LIBS) -o $@

# auditwheel copies in the libraries that are not on every machine, and names the wheel for the glibc it needs.
wheel: $(WHEEL_ENV)/ready
	@$(MAKE) BUILD=$(BUILD)/manylinux python-package
	@rm -f $(BUILD)/shapemill-*.whl
	@LD_LIBRARY_PATH=$(abspath $(WHEEL_ENV))/lib mk/logged.sh $(BUILD)/logs/wheel.log \
	    mk/conda.sh run $(abspath $(WHEEL_ENV)) auditwheel repair --wheel-dir $(BUILD) \
	    "$$($(PYTHON) -B tools/python/backend.py $(BUILD)/manylinux/python/shapemill $(BUILD)/manylinux)"
	@ls $(BUILD)/shapemill-*.whl

keywords: python-package
	cd $(BUILD)/python && $(PYTHON) - < $(CURDIR)/tools/python/write_keywords.py > keywords.new
	mv $(BUILD)/python/keywords.new tools/python/shapemill/_keywords.py

-include $(WATCH_OBJECT:.o=.d)
