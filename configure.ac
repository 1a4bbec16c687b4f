AC_INIT([tracecat], [0.2.0])
AC_CONFIG_SRCDIR([analyzer/base/base.h])
AC_PROG_CC

AC_CHECK_PROG([PKG_CONFIG], [pkg-config], [pkg-config])
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is needed to find libraries.
Install pkg-config (Debian) or pkgconf-pkg-config (Fedora).])])

AC_MSG_CHECKING([for C11 with the cleanup attribute on a 64-bit host])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if !__has_attribute(cleanup)
#error
#endif
_Static_assert(sizeof(void *) == 8 && sizeof(__int128_t) == 16, "");
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
AC_MSG_ERROR([tracecat needs GCC or Clang and a 64-bit host.])])

dnl TC_MISSING(LIBRARY, PURPOSE, DEBIAN PACKAGE, FEDORA PACKAGE)
AC_DEFUN([TC_MISSING], [AC_MSG_ERROR([$1 is needed $2.
Install $3 (Debian) or $4 (Fedora).])])
AC_DEFUN([TC_NEED], [AC_MSG_CHECKING([for $1])
AS_IF([$PKG_CONFIG --exists $1], [AC_MSG_RESULT([$($PKG_CONFIG --modversion $1)])],
      [AC_MSG_RESULT([no]); TC_MISSING($@)])])

TC_NEED([libzstd], [to read compressed recordings], [libzstd-dev], [libzstd-devel])
TC_NEED([zlib], [for gzip and pprof], [zlib1g-dev], [zlib-devel])
TC_NEED([libelf], [to read symbols], [libelf-dev], [elfutils-libelf-devel])
TC_NEED([libdw], [to unwind stacks], [libdw-dev], [elfutils-devel])
TC_NEED([libdeflate], [to unpack debug information], [libdeflate-dev], [libdeflate-devel])
TC_NEED([libseccomp], [to name system calls], [libseccomp-dev], [libseccomp-devel])
TC_NEED([json-c], [to read saved results], [libjson-c-dev], [json-c-devel])
TC_NEED([libarchive], [for packs], [libarchive-dev], [libarchive-devel])
TC_NEED([libbsd], [for red-black trees], [libbsd-dev], [libbsd-devel])
TC_NEED([libxxhash], [to hash stacks], [libxxhash-dev], [xxhash-devel])
AC_CHECK_LIB([iberty], [cplus_demangle], [:],
	     [TC_MISSING([libiberty], [to demangle names], [libiberty-dev], [binutils-devel])])

linked="libzstd zlib libelf libdw libdeflate libseccomp json-c"
AC_SUBST([DEP_CFLAGS], ["$($PKG_CONFIG --cflags $linked libarchive libbsd libxxhash | sed 's/-I/-isystem /g')"])
AC_SUBST([DEP_LIBS], ["$($PKG_CONFIG --libs $linked) -liberty -lm"])

AS_IF([$PKG_CONFIG --exists check], [tests=yes], [tests="no: install check (Debian) or check-devel (Fedora)"])
AC_SUBST([CHECK_LIBS], ["$($PKG_CONFIG --silence-errors --libs check)"])

AC_ARG_ENABLE([man], [AS_HELP_STRING([--disable-man], [build no man pages (default: if scdoc is there)])],
	      [], [enable_man=auto])
AS_IF([test "$enable_man" != no], [AC_CHECK_PROG([SCDOC], [scdoc], [scdoc])])
AS_IF([test -n "$SCDOC" && test "$cross_compiling" != yes], [man=yes],
      [test "$enable_man" = no], [man=no],
      [test "$enable_man" = yes], [AC_MSG_ERROR([man pages need scdoc and a native build.
Install scdoc (Debian or Fedora), or pass --disable-man.])],
      [SCDOC= man="no: they need scdoc and a native build"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])],
	      [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([
  prefix              $prefix
  compiler            $CC $CFLAGS
  warnings as errors  $enable_werror
  man pages           $man
  tests               $tests])
