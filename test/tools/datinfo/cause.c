// SPDX-License-Identifier: BSD-2-Clause
#include <string.h>

#include "test/tools/datinfo/info.h"

static const struct {
	const char *name, *cure;
} causes[CAUSES] = {
	[CAUSE_NO_CONF] = { "no-conf",
			    "Check DAT_OVERRIDE and the file's permissions. datinfo --suggest prints a dat.conf for this host." },
	[CAUSE_BROKEN_LINE] = { "broken-line",
				"Mend the line, as man dat.conf shows. The other lines still count." },
	[CAUSE_UNKNOWN_NAME] = { "unknown-name",
				 "Use one of those names, or add an entry: datinfo --suggest prints some." },
	[CAUSE_NOT_USED] = { "not-used", "To use it, change field 4 from nondefault to default." },
	[CAUSE_LIBRARY] = { "library-missing",
			    "Install what the loader names (the verbs provider needs rdma-core), or correct the library, which is field 5." },
	[CAUSE_PARAMETERS] = { "bad-parameters",
			       "Correct the adapter parameters, which are field 7." },
	[CAUSE_NO_DEVICE] = { "no-such-device",
			      "Load the device's driver, or name one that this host has: datinfo --suggest lists them. dapple-net needs no device." },
	[CAUSE_NO_MANAGER] = { "no-connection-manager",
			       "Run modprobe rdma_ucm. A container needs /dev/infiniband." },
	[CAUSE_PORT_DOWN] = { "port-down",
			      "Check the cable and ip link; on InfiniBand, that a subnet manager runs." },
	[CAUSE_NO_ADDRESS] = { "no-address",
			       "Give the port's network interface an address, with ip address add." },
	[CAUSE_PERMISSION] = { "permission",
			       "Give this user access to /dev/infiniband/uverbs* and rdma_cm." },
	[CAUSE_LOCKED_MEMORY] = { "locked-memory",
				  "Raise ulimit -l: memlock unlimited in /etc/security/limits.conf, LimitMEMLOCK=infinity for a service, or --ulimit memlock=-1 for a container." },
	[CAUSE_CROSS_MEMORY] = { "cross-memory",
				 "Nothing has to change. Between processes of this host, transfers of 128 KiB or more take about twice as long, as they are copied twice; RDMA on memory that is a shared mapping is not affected. Add shm=ring to field 7 to stop the attempts, and this notice." },
	[CAUSE_UNREACHABLE] = { "unreachable",
				"Put the interface that leads to the other hosts in field 7, and see that it is up and has an address. For this host alone, put lo there." },
	[CAUSE_PROVIDER] = { "provider",
			     "See the provider's own documentation. DAPPLE_LOG=debug shows more." },
};

const char *cause_name(enum cause cause)
{
	return causes[cause].name;
}

const char *cause_cure(enum cause cause)
{
	return causes[cause].cure;
}

void diagnose(struct finding *finding)
{
	/* The first that matches counts. */
	static const struct {
		const char *words;
		enum cause cause;
		const char *cure;
	} signs[] = {
		{ "cannot load", CAUSE_LIBRARY, "" },
		{ "is not a DAT provider", CAUSE_LIBRARY,
		  "Put a provider in field 5, such as libdapple-verbs.so.2 or libdapple-soft.so.2." },
		{ "the name server did not answer", CAUSE_NO_DEVICE,
		  "Put an interface or an address of this host in field 7: datinfo --suggest lists some. A host name must be in /etc/hosts, or be answered within 0.8 s." },
		{ "neither an interface with an address", CAUSE_NO_DEVICE,
		  "In field 7, name one that this host has, or leave the name out." },
		{ "no such device", CAUSE_NO_DEVICE, "" },
		{ "no RDMA device is behind", CAUSE_NO_DEVICE,
		  "Put one of those devices in field 7. To stay on this interface, put libdapple-soft.so.2 in field 5 at both ends." },
		{ "connection manager is missing", CAUSE_NO_MANAGER, "" },
		{ "port is down", CAUSE_PORT_DOWN, "" },
		{ "IPv4 address", CAUSE_NO_ADDRESS, "" },
		{ "has no address", CAUSE_NO_ADDRESS,
		  "Give the interface an address, with ip address add, or name another in field 7." },
		{ "Permission denied", CAUSE_PERMISSION, "" },
		{ "unknown option", CAUSE_PARAMETERS, "" },
		{ "bad value", CAUSE_PARAMETERS, "" },
		{ "adapter parameters", CAUSE_PARAMETERS, "" },
		{ "does not accept the entry", CAUSE_PARAMETERS, "" },
		{ "RLIMIT_MEMLOCK", CAUSE_LOCKED_MEMORY, "" },
		/* DAPL's providers say only this of a device that they cannot find. */
		{ "DAT_INVALID_ADDRESS", CAUSE_NO_DEVICE, "" },
		{ "not found", CAUSE_NO_DEVICE, "" },
	};

	finding->cause = CAUSE_PROVIDER;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		if (strstr(finding->problem, signs[i].words)) {
			finding->cause = signs[i].cause;
			SET_TEXT(finding->cure, "%s", signs[i].cure);
			return;
		}
	}
}
