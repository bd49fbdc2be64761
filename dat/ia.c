// SPDX-License-Identifier: BSD-2-Clause
/* Opening and closing IAs, in full or for a query only. */
#include <stdarg.h>

#include <dat2/dat_ib_extensions.h>

#include "dat/common/log.h"
#include "dat/dispatch.h"
#include "dat/search.h"

struct open_call {
	DAT_NAME_PTR name;
	DAT_IA_HANDLE *out;
	DAT_COUNT async_evd_min_qlen;
	DAT_EVD_HANDLE *async_evd;
	va_list *query_args; /* NULL for a full open; else out is the first of them */
};

/* Entries may share a name. A provider can tell which is meant if it gets its own string back. */
static DAT_NAME_PTR name_for(const DAT_PROVIDER *provider, DAT_NAME_PTR name)
{
	return provider->device_name && !strcmp(provider->device_name, name)
		       ? (DAT_NAME_PTR)provider->device_name
		       : name;
}

static DAT_RETURN provider_open(const DAT_PROVIDER *provider, const struct open_call *call,
				DAT_IA_HANDLE *ia)
{
	DAT_NAME_PTR name = name_for(provider, call->name);
	va_list args;

	if (!call->query_args)
		return provider->ia_open_func
			       ? provider->ia_open_func(name, call->async_evd_min_qlen,
							call->async_evd, ia)
			       : NO_SUCH_CALL;
	if (!provider->handle_extendedop_func)
		return NO_SUCH_CALL;

	/* A copy, since a fallback needs them again. */
	va_copy(args, *call->query_args);
	const DAT_RETURN ret = provider->handle_extendedop_func(name, DAT_IB_OPEN_QUERY_OP, args);
	va_end(args);

	if (ret == DAT_SUCCESS)
		*ia = *call->out;
	return ret;
}

static DAT_RETURN provider_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags, va_list *query_args)
{
	const DAT_PROVIDER *provider = DAT_HANDLE_TO_PROVIDER(ia);

	if (query_args)
		return provider->handle_extendedop_func
			       ? DAT_HANDLE_EXTENDEDOP(ia, DAT_IB_CLOSE_QUERY_OP, *query_args)
			       : NO_SUCH_CALL;
	return provider->ia_close_func ? provider->ia_close_func(ia, flags) : NO_SUCH_CALL;
}

/* Called with the registry lock, which it drops while the provider works. */
static DAT_RETURN open_candidate(struct registration *candidate, const struct open_call *call)
{
	DAT_IA_HANDLE ia = NULL;

	registry_unlock();
	const DAT_RETURN ret = provider_open(candidate->provider, call, &ia);
	registry_lock();

	if (ret != DAT_SUCCESS)
		return ret;
	if (!handle_is_pointer(ia))
		return DAT_ERROR(DAT_INTERNAL_ERROR, DAT_INVALID_HANDLE_IA);
	*call->out = ia_number_new(ia, candidate);
	if (*call->out)
		return DAT_SUCCESS;

	registry_unlock();
	log_error("cannot open IA \"%s\": this process has %d IAs open, which is the limit",
		  call->name, IA_NUMBER_SLOTS);
	provider_close(ia, DAT_CLOSE_ABRUPT_FLAG, call->query_args);
	registry_lock();
	return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
}

static DAT_RETURN open_ia(const struct open_call *call, DAT_UINT32 major, DAT_UINT32 minor,
			  DAT_BOOLEAN thread_safe)
{
	struct search search = {
		.wanted.dapl_version_major = major,
		.wanted.dapl_version_minor = minor,
		.wanted.is_thread_safe = thread_safe,
	};
	const struct registry *registry = registry_lock();
	struct registration *candidate;
	DAT_RETURN ret = DAT_SUCCESS;

	memcpy(search.wanted.ia_name, call->name, strlen(call->name));
	registry_read_conf();
	while ((candidate = search_next(&search, registry)) &&
	       (ret = open_candidate(candidate, call)) != DAT_SUCCESS)
		search_reject(&search, registry, candidate, ret);
	if (!candidate)
		ret = search_fail(&search, registry);
	else if (search.length)
		log_info("IA \"%s\" opened through a fallback: %s", call->name, search.reasons);
	registry_unlock();
	return ret;
}

static DAT_RETURN close_ia(DAT_IA_HANDLE number, DAT_CLOSE_FLAGS flags, va_list *query_args)
{
	registry_lock();
	struct registration *owner = ia_number_begin_close(number);
	registry_unlock();

	if (!owner)
		return BAD_HANDLE(DAT_INVALID_HANDLE_IA);

	const DAT_RETURN ret = provider_close(ia_from_number(number), flags, query_args);

	registry_lock();
	ia_number_end_close(number, ret == DAT_SUCCESS);
	if (ret == DAT_SUCCESS)
		registry_release(owner);
	registry_unlock();
	return ret;
}

EXPORT DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
			       DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia, DAT_UINT32 major,
			       DAT_UINT32 minor, DAT_BOOLEAN thread_safe)
{
	const struct open_call call = {
		.name = name,
		.out = ia,
		.async_evd_min_qlen = async_evd_min_qlen,
		.async_evd = async_evd,
	};

	if (!is_ia_name(name))
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG1);
	if (!async_evd)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3);
	if (!ia)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG4);
	return open_ia(&call, major, minor, thread_safe);
}

EXPORT DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	return close_ia(ia, flags, NULL);
}

static COLD DAT_RETURN open_for_query(va_list *args)
{
	struct open_call call = { .name = va_arg(*args, DAT_NAME_PTR), .query_args = args };
	va_list ahead;

	va_copy(ahead, *args);
	call.out = va_arg(ahead, DAT_IA_HANDLE *);
	va_end(ahead);

	if (!is_ia_name(call.name))
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG3);
	if (!call.out)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG4);
	return open_ia(&call, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_FALSE);
}

static DAT_RETURN extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list *args)
{
	if (unlikely(op & (DAT_OPEN_EXTENSION_BASE | DAT_CLOSE_EXTENSION_BASE))) {
		if (op == DAT_IB_OPEN_QUERY_OP)
			return open_for_query(args);
		if (op == DAT_IB_CLOSE_QUERY_OP)
			return close_ia(handle, DAT_CLOSE_ABRUPT_FLAG, args);
		/* No other is defined, so there is no telling where its name and handle are. */
		return NO_SUCH_CALL;
	}
	DISPATCH_ANY(handle_extendedop, handle, op, *args);
}

EXPORT DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP op, ...)
{
	va_list args;

	va_start(args, op);
	const DAT_RETURN ret = extension_op(handle, op, &args);
	va_end(args);
	return ret;
}

EXPORT DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE *other_form)
{
	DAT_IA_HANDLE found =
		handle_is_pointer(handle) ? ia_to_number(handle) : ia_from_number(handle);

	if (!found)
		return BAD_HANDLE(DAT_INVALID_HANDLE_IA);
	if (!other_form)
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);
	*other_form = found;
	return DAT_SUCCESS;
}
