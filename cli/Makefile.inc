bin_PROGRAMS += jobmeter
jobmeter_SOURCES = cli/main.c cli/command.c cli/command.h cli/help.c cli/help.h \
	cli/manual.c cli/manual.h cli/completion.c cli/terminal.c cli/terminal.h \
	cli/report_options.c cli/report_options.h cli/selection.c cli/selection.h \
	cli/acct.c cli/summary.c cli/show.c cli/compare.c cli/top.c cli/nodes.c cli/web.c \
	cli/db/db.c cli/db/task.c cli/db/task.h cli/db/copies.c cli/db/changes.c \
	cli/advise.c cli/mail.c cli/mail.h cli/mail_digest.c cli/accounts.c cli/accounts.h \
	cli/mail_subject.c cli/mail_subject.h
# With libcounters inside it, each start of jobmeter loads one library fewer.
jobmeter_LDADD = cli/hardware/libhardware.la common/gpu/libgpu.la $(REPORT_LIBS)

include cli/hardware/Makefile.inc

completiondir = $(datadir)/bash-completion/completions
completion_DATA = cli/bash/jobmeter
cli/bash/jobmeter: cli/jobmeter.bash
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)cp $(srcdir)/cli/jobmeter.bash $@
EXTRA_DIST += cli/jobmeter.bash
CLEANFILES += $(completion_DATA)

include doc/man/Makefile.inc
