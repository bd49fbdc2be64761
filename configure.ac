AC_PREREQ([2.69])
AC_INIT([Dapple], [0.1.0], [], [dapple])
AC_CONFIG_SRCDIR([dat.conf])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT([disable-static pic-only])
PKG_PROG_PKG_CONFIG

AC_ARG_WITH([verbs],
	[AS_HELP_STRING([--without-verbs], [leave out the verbs provider (default: build it if rdma-core is found)])],
	[], [with_verbs=check])
have_verbs=no
AS_IF([test "$with_verbs" != no],
	[PKG_CHECK_MODULES([VERBS], [libibverbs librdmacm], [have_verbs=yes],
		[AS_IF([test "$with_verbs" = yes],
			[AC_MSG_ERROR([the verbs provider needs rdma-core: install libibverbs-dev and librdmacm-dev])])])])
AS_IF([test "$have_verbs" = yes],
	[PKG_CHECK_MODULES([MLX5], [libmlx5], [AC_DEFINE([HAVE_MLX5], [1], [rdma-core has libmlx5 here.])], [:])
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
			[AC_MSG_ERROR([datconform needs CUnit: install libcunit1-dev])])])])
AM_CONDITIONAL([HAVE_CUNIT], [test "$have_cunit" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([verbs provider (needs rdma-core): $have_verbs])
AC_MSG_NOTICE([datconform and unit tests (need CUnit): $have_cunit])
