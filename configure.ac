AC_PREREQ([2.69])
AC_INIT([jobmeter], [0.2.0])
AC_CONFIG_SRCDIR([common/record.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.13 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
dnl Unless libtool knows that the system searches lib64, it gives the programs a RUNPATH.
: ${LT_SYS_LIBRARY_PATH=/lib64:/usr/lib64:}
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install pkgconf])])
PKG_PROG_PKG_CONFIG

dnl Everything that is missing is named at once, so that one install is enough.
missing=
dnl JM_MISSING(what, Debian package, RPM package)
AC_DEFUN([JM_MISSING], [missing="$missing
    $1: apt install $2, or dnf install $3"])
dnl JM_MODULE(variable, pkg-config module, Debian package, RPM package)
AC_DEFUN([JM_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [JM_MISSING([$2], [$3], [$4])])])

JM_MODULE([HWLOC], [hwloc >= 2.1], [libhwloc-dev], [hwloc-devel])
JM_MODULE([INIH], [inih], [libinih-dev], [inih-devel])
JM_MODULE([SQLITE], [sqlite3 >= 3.26], [libsqlite3-dev], [sqlite-devel])
JM_MODULE([JANSSON], [jansson >= 2.11], [libjansson-dev], [jansson-devel])
JM_MODULE([EVENT], [libevent_core >= 2.1 libevent_extra], [libevent-dev], [libevent-devel])
JM_MODULE([TLS], [libevent_openssl openssl], [libevent-dev libssl-dev],
          [libevent-devel openssl-devel])
JM_MODULE([SODIUM], [libsodium >= 1.0.14], [libsodium-dev], [libsodium-devel])
JM_MODULE([MUNGE], [munge], [libmunge-dev], [munge-devel])
JM_MODULE([SYSTEMD], [libsystemd], [libsystemd-dev], [systemd-devel])
AC_CHECK_HEADER([perfmon/pfmlib.h], [], [JM_MISSING([libpfm4], [libpfm4-dev], [libpfm-devel])])
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX], [build the plugins for the Slurm installed there])])
AS_CASE([$with_slurm], [/*],
    [SLURM_CFLAGS="-isystem $with_slurm/include" SLURM_PATH=$with_slurm/bin:])
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_PATH])
saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$SLURM_CFLAGS $CPPFLAGS"
AC_CHECK_HEADER([slurm/spank.h], [], [JM_MISSING([Slurm headers], [libslurm-dev], [slurm-devel])])
CPPFLAGS=$saved_CPPFLAGS

AS_IF([test -n "$missing"], [AC_MSG_ERROR([these packages are missing:$missing])])

AC_ARG_ENABLE([server],
    [AS_HELP_STRING([--disable-server], [build only what compute nodes and login hosts need])])
AM_CONDITIONAL([SERVER], [test "$enable_server" != no])
AS_IF([test "$enable_server" != no], [PKG_CHECK_EXISTS([sqlite3 >= 3.34], [],
    [AC_MSG_ERROR([the server needs SQLite 3.34 or later; on EL8, give --disable-server])])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
    [AC_MSG_WARN([make check needs cmocka: apt install libcmocka-dev, or dnf install libcmocka-devel])])

AC_ARG_ENABLE([energy-plugin],
    [AS_HELP_STRING([--enable-energy-plugin],
        [also build acct_gather_energy_jobmeter.so, which is bound to Slurm's exact version])])
AM_CONDITIONAL([ENERGY_PLUGIN], [test "$enable_energy_plugin" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
