# RHEL 7's own rdma-core is too old for the verbs provider. With a newer one, give --with verbs.
%if 0%{?rhel} == 7
%bcond_with verbs
%else
%bcond_without verbs
%endif
%bcond_without cunit

Name:           dapple
Version:        0.1.0
Release:        1%{?dist}
Summary:        DAT 2.0 (uDAPL) RDMA library, with a software provider
License:        BSD-2-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig
%if 0%{?rhel} == 7
BuildRequires:  devtoolset-7-gcc
%endif
%if %{with verbs}
BuildRequires:  pkgconfig(libibverbs) pkgconfig(librdmacm)
%endif
%if %{with cunit}
BuildRequires:  pkgconfig(cunit)
%endif
# Not Obsoletes, with which an ordinary update would replace DAPL.
Conflicts:      dapl libdat2-2
Requires(post): coreutils
Requires(preun): coreutils diffutils

%description
Dapple replaces DAPL 2.1.10, binary for binary. This package has libdat2 and a
provider that needs no RDMA device: iWARP over TCP, and shared memory.

%if %{with verbs}
%package verbs
Summary:        DAT 2.0 (uDAPL) provider for InfiniBand, RoCE and iWARP
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description verbs
Dapple's provider over rdma-core. It also serves the entries of dat.conf that
name DAPL's cma, scm and ucm providers.
%endif

%package devel
Summary:        DAT 2.0 (uDAPL) development files
Requires:       %{name}%{?_isa} = %{version}-%{release}
Conflicts:      dapl-devel

%description devel
Dapple's headers for DAT 2.0 and for DAT 1.2 source, with a manual and
examples.

%package utils
Summary:        DAT 2.0 (uDAPL) tools
Requires:       %{name}%{?_isa} = %{version}-%{release}
Conflicts:      dapl-utils

%description utils
datinfo shows which adapters work, datstat what a running program is doing,
dtest checks a connection, datperf measures one, and datconform judges a
provider.

%prep
%setup -q

%build
%if 0%{?rhel} == 7
. /opt/rh/devtoolset-7/enable
%endif
# A libtool from Debian does not know that lib64 is searched, and would give it as a run path.
export lt_cv_sys_lib_dlsearch_path_spec=%{_libdir}
%configure --docdir=%{_defaultdocdir}/%{name} \
	--with-verbs=%{?with_verbs:yes}%{!?with_verbs:no} \
	--with-cunit=%{?with_cunit:yes}%{!?with_cunit:no}
make %{?_smp_mflags}

%install
%if 0%{?rhel} == 7
. /opt/rh/devtoolset-7/enable
%endif
make install DESTDIR=%{buildroot}
rm %{buildroot}%{_libdir}/*.la %{buildroot}%{_libdir}/libdapple-*.so
# As a file of the package, ours would hide DAPL's /etc/rdma/dat.conf and the names of its IAs.
mkdir -p %{buildroot}%{_datadir}/%{name}
mv %{buildroot}%{_sysconfdir}/dat.conf %{buildroot}%{_datadir}/%{name}

%post
/sbin/ldconfig
if [ ! -e %{_sysconfdir}/dat.conf ] && [ ! -e %{_sysconfdir}/rdma/dat.conf ]; then
	cp %{_datadir}/%{name}/dat.conf %{_sysconfdir}/dat.conf
fi

%preun
if [ "$1" = 0 ] && cmp -s %{_datadir}/%{name}/dat.conf %{_sysconfdir}/dat.conf; then
	rm %{_sysconfdir}/dat.conf
fi

%postun -p /sbin/ldconfig

%files
%license LICENSE
%{_libdir}/libdat2.so.*
%{_libdir}/libdapple-soft.so.*
%{_datadir}/%{name}

%if %{with verbs}
%post verbs -p /sbin/ldconfig

%postun verbs -p /sbin/ldconfig

%files verbs
%{_libdir}/libdapple-verbs.so.*
%endif

%files devel
%{_includedir}/dat
%{_includedir}/dat2
%{_libdir}/libdat.so
%{_libdir}/libdat2.so
%{_libdir}/pkgconfig/*.pc
%{_mandir}/man3/*
%{_mandir}/man7/*
%{_defaultdocdir}/%{name}

%files utils
%{_bindir}/*
%{_mandir}/man1/*
%{_mandir}/man5/*

%changelog
* Fri Dec 25 2026 The Dapple project <dapple@localhost> - 0.1.0-1
- First release.
