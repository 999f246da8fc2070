## install     install the command, libraries, header, man page and completion (PREFIX, DESTDIR)
## uninstall   remove them
## dist        pack the committed sources as build/shapemill-VERSION.tar.gz
## deb         pack a Debian package in build/
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

# Each entry is MODE:SOURCE:DESTINATION.
INSTALLED := \
    755:$(BUILD)/shapemill:$(PREFIX)/bin/shapemill \
    644:$(BUILD)/libshapemill.a:$(LIBDIR)/libshapemill.a \
    644:$(BUILD)/$(SONAME):$(LIBDIR)/$(SONAME) \
    644:$(BUILD)/shapemill.pc:$(LIBDIR)/pkgconfig/shapemill.pc \
    $(foreach header,$(PUBLIC_HEADERS),644:$(header):$(PREFIX)/include/$(notdir $(header))) \
    644:$(BUILD)/shapemill.1:$(PREFIX)/share/man/man1/shapemill.1 \
    644:packaging/shapemill.bash:$(PREFIX)/share/bash-completion/completions/shapemill \
    $(foreach page,LICENSE NOTICE README.md $(wildcard docs/*),644:$(page):$(PREFIX)/share/doc/shapemill/$(page))
part = $(word $1,$(subst :, ,$2))
define newline


endef

.PHONY: install uninstall dist deb
install: all $(BUILD)/shapemill.pc $(BUILD)/shapemill.1
	$(foreach entry,$(INSTALLED),@mkdir -p "$(DESTDIR)$(dir $(call part,3,$(entry)))" && \
	    install -m $(call part,1,$(entry)) $(call part,2,$(entry)) \
	    "$(DESTDIR)$(call part,3,$(entry))"$(newline))
	@ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/$(SHARED_LIBRARY)"
	@if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ] && command -v ldconfig >/dev/null; then ldconfig || true; fi
	@echo "Installed under $(DESTDIR)$(PREFIX)"

uninstall:
	@rm -f $(foreach entry,$(INSTALLED),"$(DESTDIR)$(call part,3,$(entry))") "$(DESTDIR)$(LIBDIR)/$(SHARED_LIBRARY)"
	@rmdir "$(DESTDIR)$(PREFIX)/share/doc/shapemill/docs" "$(DESTDIR)$(PREFIX)/share/doc/shapemill" 2>/dev/null || true

$(BUILD)/shapemill.pc: packaging/shapemill.pc.in always
	$(call step,GEN) sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	    -e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(strip $(ARCHIVE_LIBS))|' $< > $@.new && mv -f $@.new $@

$(BUILD)/shapemill.1: packaging/man.awk $(RUNNABLE)
	$(call step,GEN) $(RUNNABLE) --help | awk -v version=$(VERSION) -f $< > $@

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=shapemill-$(VERSION)/ -o $(BUILD)/shapemill-$(VERSION).tar.gz HEAD

deb: all $(BUILD)/shapemill.1
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(abspath $(BUILD)/deb/debian/shapemill) PREFIX=/usr \
	    LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH)
	@packaging/deb.sh $(BUILD)/deb $(subst -,~,$(VERSION))
