# Under the prefix, where systemd looks for both /usr and /usr/local.
systemdunitdir = $(prefix)/lib/systemd/system
sysusersdir = $(prefix)/lib/sysusers.d
plugstackdir = $(pkgdatadir)/plugstack.conf.d

systemdunit_DATA = packaging/jobmeterd.service packaging/jobmeterd-wait.service
sysusers_DATA =
if SERVER
systemdunit_DATA += packaging/jobmeter-server.service packaging/jobmeter-web.service \
	packaging/jobmeter-digest.service packaging/jobmeter-digest.timer \
	packaging/jobmeter-upkeep.service packaging/jobmeter-upkeep.timer
sysusers_DATA += packaging/sysusers.d/jobmeter.conf packaging/sysusers.d/jobmeter-web.conf
endif
plugstack_DATA = packaging/plugstack.conf.d/jobmeter.conf

monitoringdir = $(pkgdatadir)/monitoring
dist_monitoring_DATA = packaging/monitoring/prometheus-rules.yml \
	packaging/monitoring/grafana-dashboard.json

# For a site to copy.
portaldir = $(pkgdatadir)/portal
ondemanddir = $(portaldir)/ondemand
dist_portal_DATA = packaging/portal/apache.conf packaging/portal/nginx.conf
dist_ondemand_DATA = packaging/portal/ondemand/manifest.yml
ondemand_DATA = packaging/portal/ondemand/passenger_wsgi.py

TEMPLATED = $(systemdunit_DATA) $(sysusers_DATA) $(plugstack_DATA) $(ondemand_DATA)
CLEANFILES += $(TEMPLATED)
$(TEMPLATED): %: $(srcdir)/%.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(SED) -e 's|@sbindir[@]|$(sbindir)|' -e 's|@pkglibdir[@]|$(pkglibdir)|' \
		-e 's|@bindir[@]|$(bindir)|' -e 's|@SLURM_PATH[@]|$(SLURM_PATH)|' $< >$@

# A site's own configuration is neither replaced nor removed.
site_conf = $(DESTDIR)$(sysconfdir)/jobmeter/jobmeter.conf
install-conf:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)/jobmeter/conf.d'
	test -e '$(site_conf)' || $(INSTALL_DATA) $(srcdir)/packaging/jobmeter.conf '$(site_conf)'
uninstall-conf:
	! cmp -s $(srcdir)/packaging/jobmeter.conf '$(site_conf)' || rm '$(site_conf)'
install-data-local: install-conf
uninstall-local: uninstall-conf
.PHONY: install-conf uninstall-conf

# The manual, laid out so that its links work.
manualdir = $(docdir)/doc
dist_doc_DATA = README.md CHANGELOG.md
manual_DATA = $(wildcard $(srcdir)/doc/*.md $(srcdir)/doc/*.png)
