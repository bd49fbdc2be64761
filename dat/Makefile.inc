dat2includedir = $(includedir)/dat2
dat2include_HEADERS = \
	dat/include/dat2/dat.h \
	dat/include/dat2/dat_error.h \
	dat/include/dat2/dat_ib_extensions.h \
	dat/include/dat2/dat_platform_specific.h \
	dat/include/dat2/dat_redirection.h \
	dat/include/dat2/dat_registry.h \
	dat/include/dat2/dat_vendor_specific.h \
	dat/include/dat2/udat.h \
	dat/include/dat2/udat_config.h \
	dat/include/dat2/udat_redirection.h \
	dat/include/dat2/udat_vendor_specific.h
