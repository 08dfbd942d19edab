# Slurm loads a SPANK plugin only from its own release, and any other only from its exact version.
%{!?slurm_version:%global slurm_version %(rpm -q --qf '%%{VERSION}' slurm-devel)}
%global slurm_release %(echo %{slurm_version} | cut -d. -f1,2)

# The server needs a later SQLite than EL8's. Elsewhere, "rpmbuild --without server" leaves it out.
%if 0%{?rhel} && 0%{?rhel} < 9
%bcond_with server
%else
%bcond_without server
%endif

Name:           jobmeter
Version:        0.2.0
Release:        1%{?dist}
Summary:        FLOPS, memory bandwidth and energy of Slurm jobs
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig hwloc-devel inih-devel sqlite-devel jansson-devel libevent-devel
BuildRequires:  openssl-devel libsodium-devel munge-devel systemd-devel libpfm-devel slurm-devel

%description
jobmeter measures every Slurm job with the hardware's counters.

%package client
Summary:        jobmeter's reports and SPANK plugin, for login hosts
Conflicts:      slurm < %{slurm_release}, slurm > %{slurm_release}.999
Requires:       munge

%description client
The jobmeter command, and the SPANK plugin, which sbatch and srun load as
compute nodes do. The plugin does nothing until plugstack.conf names it.

%package node
Summary:        jobmeter's agent, for compute nodes
Recommends:     freeipmi
Requires:       libcounters%{?_isa} = %{version}-%{release}
Requires:       %{name}-client%{?_isa} = %{version}-%{release}

%description node
jobmeterd owns the node's counters and splits them among jobs.

%if %{with server}
%package server
Summary:        jobmeter's server, for one host of a cluster
Requires:       %{name}-client%{?_isa} = %{version}-%{release}
Requires(post): systemd

%description server
Keeps the nodes' records in SQLite and answers reports. It also has the unit of
the site's portal. Removing it keeps the database.
%endif

%package energy-plugin
Summary:        Each job's share of energy in Slurm's own accounting
Requires:       slurm%{?_isa} = %{slurm_version}

%description energy-plugin
An optional acct_gather_energy plugin. It fits only Slurm %{slurm_version}.

%package -n libcounters
Summary:        FLOP, memory traffic and energy from hardware counters

%description -n libcounters
Counts through perf_event, powercap, hwmon and MSRs on Intel, AMD and Arm
server CPUs, and says of each value how far it can be trusted.

%package -n libcounters-devel
Summary:        Header of libcounters
Requires:       libcounters%{?_isa} = %{version}-%{release}

%description -n libcounters-devel
The header, the pkg-config file and the manual page of libcounters.

%prep
%autosetup

%build
%configure --enable-energy-plugin --docdir=%{_datadir}/doc/%{name} \
    %{!?with_server:--disable-server}
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
mkdir -p %{buildroot}%{_libdir}/slurm
ln -s ../jobmeter/jobmeter.so ../jobmeter/acct_gather_energy_jobmeter.so %{buildroot}%{_libdir}/slurm/

# Installing starts nothing; an upgrade restarts what was running; removing stops it.
%preun node
[ $1 -gt 0 ] || systemctl disable --now jobmeterd.service >/dev/null 2>&1 || :

%postun node
[ $1 -eq 0 ] || { systemctl daemon-reload && systemctl try-restart jobmeterd.service; } >/dev/null 2>&1 || :

%if %{with server}
%preun server
[ $1 -gt 0 ] || systemctl disable --now jobmeter-server.service jobmeter-web.service \
    jobmeter-digest.timer jobmeter-upkeep.timer >/dev/null 2>&1 || :

%postun server
[ $1 -eq 0 ] || { systemctl daemon-reload && systemctl try-restart jobmeter-server.service jobmeter-web.service; } >/dev/null 2>&1 || :

%post server
systemd-sysusers jobmeter.conf jobmeter-web.conf
%endif

%files client
%dir %{_sysconfdir}/jobmeter
%dir %{_sysconfdir}/jobmeter/conf.d
%config(noreplace) %{_sysconfdir}/jobmeter/jobmeter.conf
%{_bindir}/jobmeter
%dir %{_libdir}/jobmeter
%{_libdir}/jobmeter/jobmeter.so
%{_libdir}/slurm/jobmeter.so
%if %{with server}
%{_libdir}/jobmeter/store.so
%endif
%{_libdir}/jobmeter/tls.so
%{_libdir}/jobmeter/web.so
%{_libexecdir}/jobmeter
%{_datadir}/jobmeter
%{_datadir}/bash-completion/completions/jobmeter
%doc %{_datadir}/doc/%{name}
%{_mandir}/man[15]/*

%files node
%{_sbindir}/jobmeterd
%{_prefix}/lib/systemd/system/jobmeterd*.service
%{_mandir}/man8/jobmeterd.8*

%if %{with server}
%files server
%{_sbindir}/jobmeter-server
%{_prefix}/lib/systemd/system/jobmeter-server.service
%{_prefix}/lib/systemd/system/jobmeter-digest.*
%{_prefix}/lib/systemd/system/jobmeter-web.service
%{_prefix}/lib/systemd/system/jobmeter-upkeep.*
%{_prefix}/lib/sysusers.d/jobmeter*.conf
%{_mandir}/man8/jobmeter-server.8*
%endif

%files energy-plugin
%dir %{_libdir}/jobmeter
%{_libdir}/jobmeter/acct_gather_energy_jobmeter.so
%{_libdir}/slurm/acct_gather_energy_jobmeter.so

%files -n libcounters
%license COPYING
%{_libdir}/libcounters.so.*

%files -n libcounters-devel
%{_includedir}/counters.h
%{_includedir}/counters.f90
%{_libdir}/libcounters.so
%{_libdir}/pkgconfig/counters.pc
%{_mandir}/man3/*
