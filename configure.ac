AC_PREREQ([2.69])
AC_INIT([Dapple], [0.1.0], [], [dapple])
AC_CONFIG_SRCDIR([dat.conf])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [],
	[AC_MSG_ERROR([Dapple runs only on Linux, not on $host_os])])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS

AC_MSG_CHECKING([for C11 atomics])
given_cflags=$CFLAGS
CFLAGS="-std=gnu11 $CFLAGS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[
	#ifdef __STDC_NO_ATOMICS__
	#error
	#endif
	#include <stdatomic.h>
	_Atomic unsigned long long count;]], [[return (int)atomic_fetch_add(&count, 1);]])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	AC_MSG_ERROR([$CC lacks C11 atomics: set CC to GCC 7 or later (on CentOS 7, from devtoolset)])])
CFLAGS=$given_cflags

AC_CHECK_DECL([SYS_memfd_create], [],
	[AC_MSG_ERROR([the kernel's headers lack memfd_create: Dapple needs those of Linux 3.17 or later, or of an updated RHEL 7])],
	[#include <sys/syscall.h>])
AC_CHECK_HEADER([linux/futex.h], [],
	[AC_MSG_ERROR([the kernel's headers are missing: install linux-libc-dev, kernel-headers or linux-headers])])

AC_PROG_AWK
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_PROG_AR
LT_INIT([disable-static pic-only])
AS_CASE([" $CC $CFLAGS $LDFLAGS "], [*" -static "* | *" -static-pie "*], [enable_shared=no])
AS_IF([test "$enable_shared" != yes],
	[AC_MSG_ERROR([a static-only build cannot work, as libdat2 loads its providers with dlopen: leave out --disable-shared and -static])])
PKG_PROG_PKG_CONFIG

# dat/common/compat.h stands in for those that are missing.
AC_CHECK_FUNCS([backtrace getrandom gettid memfd_create reallocarray])
AC_CHECK_DECLS([RTLD_DI_ORIGIN], [], [], [#include <dlfcn.h>])
AC_MSG_CHECKING([for __builtin_thread_pointer])
AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[void *volatile thread = __builtin_thread_pointer(); return !thread;]])],
	[AC_MSG_RESULT([yes])
	AC_DEFINE([HAVE_BUILTIN_THREAD_POINTER], [1], [The compiler has it for this processor.])],
	[AC_MSG_RESULT([no])])

AC_ARG_WITH([verbs],
	[AS_HELP_STRING([--without-verbs], [leave out the verbs provider (default: build it if rdma-core is found)])],
	[], [with_verbs=check])
have_verbs=no
AS_IF([test "$with_verbs" != no],
	[PKG_CHECK_MODULES([VERBS], [libibverbs librdmacm], [have_verbs=yes],
		[AS_IF([test "$with_verbs" = yes],
			[AC_MSG_ERROR([the verbs provider needs rdma-core: install libibverbs-dev and librdmacm-dev, or rdma-core-devel])])])])
AS_IF([test "$have_verbs" = yes],
	[given_cppflags=$CPPFLAGS
	CPPFLAGS="$CPPFLAGS $VERBS_CFLAGS"
	AC_CHECK_DECL([rdma_establish], [],
		[AC_MSG_ERROR([the verbs provider needs rdma-core 23 or later: upgrade it, or give --without-verbs])],
		[#include <rdma/rdma_cma.h>])
	CPPFLAGS=$given_cppflags
	PKG_CHECK_MODULES([MLX5], [libmlx5], [AC_DEFINE([HAVE_MLX5], [1], [rdma-core has libmlx5 here.])], [:])
	AC_CHECK_LIB([ibverbs], [ibv_is_fork_initialized],
		[AC_DEFINE([HAVE_IBV_IS_FORK_INITIALIZED], [1], [rdma-core is 35 or later.])], [], [$VERBS_LIBS])])
AM_CONDITIONAL([HAVE_VERBS], [test "$have_verbs" = yes])

AC_ARG_WITH([cunit],
	[AS_HELP_STRING([--without-cunit], [leave out datconform and the unit tests (default: build them if CUnit is found)])],
	[], [with_cunit=check])
have_cunit=no
AS_IF([test "$with_cunit" != no],
	[PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes],
		[AS_IF([test "$with_cunit" = yes],
			[AC_MSG_ERROR([datconform needs CUnit: install libcunit1-dev, CUnit-devel or cunit-devel])])])])
AM_CONDITIONAL([HAVE_CUNIT], [test "$have_cunit" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([verbs provider (needs rdma-core): $have_verbs])
AC_MSG_NOTICE([datconform and unit tests (need CUnit): $have_cunit])
