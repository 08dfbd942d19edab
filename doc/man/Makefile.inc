# The man pages of the programs. What the code or another page says is filled in from there.
nodist_man_MANS = doc/man/jobmeter.1 doc/man/jobmeter.conf.5 doc/man/jobmeterd.8
if SERVER
nodist_man_MANS += doc/man/jobmeter-server.8
endif
CLEANFILES += $(nodist_man_MANS)

FILL_MAN = $(MKDIR_P) $(@D) && sed -e 's|@version[@]|$(VERSION)|' -e 's|@docdir[@]|$(docdir)|' \
	-e 's|@sysconfdir[@]|$(sysconfdir)|' -e 's|@localstatedir[@]|$(localstatedir)|' \
	-e '/^@body[@]$$/{' -e 'r $@.body' -e 'd' -e '}' $(srcdir)/$@.in >$@ && rm -f $@.body

# A program that was built for another machine cannot describe itself here.
doc/man/jobmeter.1: doc/man/jobmeter.1.in jobmeter$(EXEEXT)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)if [ '$(build)' = '$(host)' ]; then ./jobmeter help --roff >$@.body; fi
	@$(FILL_MAN)

doc/man/jobmeter.conf.5: doc/man/jobmeter.conf.5.in doc/configuration.md doc/man/markdown.awk
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(AWK) -f $(srcdir)/doc/man/markdown.awk $(srcdir)/doc/configuration.md >$@.body
	@$(FILL_MAN)

doc/man/jobmeterd.8: doc/man/jobmeterd.8.in
	$(AM_V_GEN)$(FILL_MAN)

doc/man/jobmeter-server.8: doc/man/jobmeter-server.8.in
	$(AM_V_GEN)$(FILL_MAN)
