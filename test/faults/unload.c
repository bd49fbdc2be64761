// SPDX-License-Identifier: BSD-2-Clause
/*
 * Usage: unload LIBDAT2 IA
 *
 * Loads the registry, starts a connect that the IA's thread keeps retrying, unloads the registry
 * under that thread, and exits.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include <dat2/udat.h>

#define CALL(name, ...)                                                                       \
	do {                                                                                  \
		if (((__typeof__(name) *)dlsym(registry, #name))(__VA_ARGS__) != DAT_SUCCESS) \
			errx(EXIT_FAILURE, #name " failed");                                  \
	} while (0)

static void load_connect_unload(const char *library, char *name)
{
	void *registry = dlopen(library, RTLD_NOW | RTLD_LOCAL);
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL, evd;
	DAT_CONN_QUAL port;
	DAT_PSP_HANDLE psp;
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EP_HANDLE ep;
	DAT_IA_ATTR attr;

	if (!registry)
		errx(EXIT_FAILURE, "%s", dlerror());
	CALL(dat_ia_openv, name, 8, &async_evd, &ia, 2, 0, DAT_FALSE);
	CALL(dat_ia_query, ia, NULL, DAT_IA_FIELD_ALL, &attr, 0, NULL);
	CALL(dat_pz_create, ia, &pz);
	CALL(dat_evd_create, ia, 8, NULL, DAT_EVD_DEFAULT_FLAG & ~DAT_EVD_ASYNC_FLAG, &evd);
	CALL(dat_ep_create, ia, pz, evd, evd, evd, NULL, &ep);
	CALL(dat_psp_create_any, ia, &port, evd, DAT_PSP_CONSUMER_FLAG, &psp);
	CALL(dat_psp_free, psp);
	CALL(dat_ep_connect, ep, attr.ia_address_ptr, port, DAT_TIMEOUT_INFINITE, 0, NULL,
	     DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
	if (dlclose(registry))
		errx(EXIT_FAILURE, "%s", dlerror());
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_FAILURE, "usage: unload LIBDAT2 IA");
	for (int round = 0; round < 2; round++) {
		load_connect_unload(argv[1], argv[2]);
		usleep(50000);
	}
	return EXIT_SUCCESS;
}
