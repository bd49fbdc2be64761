// SPDX-License-Identifier: BSD-2-Clause
/* Faults in IAs, memory, EVDs, CNOs and SRQs. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "test/mutants/provider/mutant.h"

MUTANT_CALL(ia_graceful_close_is_abrupt, ia_close, DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	return real.ia_close_func(ia,
				  flags == DAT_CLOSE_GRACEFUL_FLAG ? DAT_CLOSE_ABRUPT_FLAG : flags);
}

MUTANT_CALL(process_close_leaks_a_descriptor, ia_close, DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	return real.ia_close_func(ia, flags);
}

MUTANT_CALL(process_descriptor_survives_exec, pz_create, DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	static int kept;

	if (!kept)
		kept = dup(STDERR_FILENO);
	return real.pz_create_func(ia, pz);
}

#define MUTANT_ATTRIBUTES(name, change)                                                           \
	MUTANT_CALL(name, ia_query, DAT_IA_HANDLE handle, DAT_EVD_HANDLE *evd,                    \
		    DAT_IA_ATTR_MASK mask, DAT_IA_ATTR *ia, DAT_PROVIDER_ATTR_MASK provider_mask, \
		    DAT_PROVIDER_ATTR *provider)                                                  \
	{                                                                                         \
		const DAT_RETURN status =                                                         \
			real.ia_query_func(handle, evd, mask, ia, provider_mask, provider);       \
		if (status == DAT_SUCCESS && mask && provider_mask)                               \
			(change);                                                                 \
		return status;                                                                    \
	}

MUTANT_ATTRIBUTES(private_data_limit_overstated, provider->max_private_data_size += 4)
MUTANT_ATTRIBUTES(ep_segment_limit_overstated, ia->max_iov_segments_per_dto++)
MUTANT_ATTRIBUTES(ia_hides_zero_based_addresses, ia->zb_supported = DAT_FALSE)
MUTANT_ATTRIBUTES(read_leniency_undeclared, provider->num_provider_specific_attr = 0)

MUTANT_CALL(handle_context_has_32_bits, set_consumer_context, DAT_HANDLE handle,
	    DAT_CONTEXT context)
{
	return real.set_consumer_context_func(handle,
					      (DAT_CONTEXT){ .as_64 = (uint32_t)context.as_64 });
}

MUTANT_STATUS(handle_double_free_succeeds, lmr_free, INVALID_HANDLE, DAT_SUCCESS)
MUTANT_STATUS(pz_freed_in_use, pz_free, INVALID_STATE, DAT_SUCCESS)
MUTANT_QUERY(pz_query_omits_ia, pz_query, PZ, ia_handle, DAT_HANDLE_NULL)

MUTANT_CALL(pz_query_complains, pz_query, DAT_PZ_HANDLE pz UNUSED, DAT_PZ_PARAM_MASK mask UNUSED,
	    DAT_PZ_PARAM *param UNUSED)
{
	fprintf(stderr, "%20000s\nbefore%cafter\n", "at length", '\0');
	printf("not flushed\n");
	return FAILURE(INTERNAL_ERROR);
}

MUTANT_CALL(argument_mask_gives_other_error, pz_query, DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask,
	    DAT_PZ_PARAM *param)
{
	return mask & ~DAT_PZ_FIELD_ALL ? FAILURE(INTERNAL_ERROR)
					: real.pz_query_func(pz, mask, param);
}

#define MUTANT_LMR(name, change)                                                                \
	MUTANT_CALL(name, lmr_create, DAT_IA_HANDLE ia, DAT_MEM_TYPE type,                      \
		    DAT_REGION_DESCRIPTION region, DAT_VLEN length, DAT_PZ_HANDLE pz,           \
		    DAT_MEM_PRIV_FLAGS rights, DAT_VA_TYPE va_type, DAT_LMR_HANDLE *lmr,        \
		    DAT_LMR_CONTEXT *local, DAT_RMR_CONTEXT *remote, DAT_VLEN *size,            \
		    DAT_VADDR *address)                                                         \
	{                                                                                       \
		(change);                                                                       \
		return real.lmr_create_func(ia, type, region, length, pz, rights, va_type, lmr, \
					    local, remote, size, address);                      \
	}

MUTANT_LMR(protection_remote_read_always_granted, rights |= DAT_MEM_PRIV_REMOTE_READ_FLAG)
MUTANT_LMR(atomic_right_comes_with_write, rights |= (rights & DAT_MEM_PRIV_REMOTE_WRITE_FLAG) << 1)
MUTANT_LMR(lmr_zero_base_ignored, va_type = DAT_VA_TYPE_VA)
MUTANT_LMR(lmr_output_must_not_be_null, *(volatile DAT_VLEN *)size = 0)
MUTANT_IGNORED(protection_key_outlives_lmr, lmr_free, lmr_query, LMR)
MUTANT_STATUS(rmr_does_not_hold_lmr, lmr_free, INVALID_STATE, DAT_SUCCESS)
MUTANT_QUERY(lmr_query_omits_remote_key, lmr_query, LMR, rmr_context, 0)

#define MUTANT_BIND(name, change)                                                                 \
	MUTANT_CALL(name, rmr_bind, DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr,                       \
		    const DAT_LMR_TRIPLET *asked, DAT_MEM_PRIV_FLAGS rights, DAT_VA_TYPE va_type, \
		    DAT_EP_HANDLE ep, DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,          \
		    DAT_RMR_CONTEXT *key)                                                         \
	{                                                                                         \
		DAT_LMR_TRIPLET range = asked ? *asked : (DAT_LMR_TRIPLET){ 0 };                  \
		(change);                                                                         \
		return real.rmr_bind_func(rmr, lmr, asked ? &range : NULL, rights, va_type, ep,   \
					  cookie, flags, key);                                    \
	}

MUTANT_BIND(rmr_one_byte_too_long, range.segment_length += range.segment_length != 0)
MUTANT_BIND(rmr_always_writable, rights |= DAT_MEM_PRIV_REMOTE_WRITE_FLAG)
MUTANT_BIND(rmr_bind_ignores_flags, flags = 0)
MUTANT_IGNORED(rmr_key_outlives_free, rmr_free, rmr_query, RMR)

MUTANT_CALL(rmr_scope_ignored, rmr_create_for_ep, DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	return real.rmr_create_func(pz, rmr);
}

#define MUTANT_WAIT(name, before, after)                                                          \
	MUTANT_CALL(name, evd_wait, DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold, \
		    DAT_EVENT *event, DAT_COUNT *more)                                            \
	{                                                                                         \
		(void)(before);                                                                   \
		const DAT_RETURN status =                                                         \
			real.evd_wait_func(evd, timeout, threshold, event, more);                 \
		(void)(after);                                                                    \
		return status;                                                                    \
	}

MUTANT_WAIT(evd_threshold_ignored, threshold = MIN(threshold, 1), 0)
MUTANT_WAIT(evd_wait_never_times_out, timeout = timeout ? DAT_TIMEOUT_INFINITE : 0, 0)
MUTANT_WAIT(evd_timeout_halved, timeout /= 2, 0)
MUTANT_WAIT(evd_more_counts_the_event, 0, status == DAT_SUCCESS && ++*more)
MUTANT_WAIT(evd_timeout_loses_an_event, 0,
	    IS(status, TIMEOUT_EXPIRED) && real.evd_dequeue_func(evd, event))

MUTANT_CALL(evd_empty_has_the_error_class, evd_dequeue, DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	const DAT_RETURN status = real.evd_dequeue_func(evd, event);

	return IS(status, QUEUE_EMPTY) ? FAILURE(QUEUE_EMPTY) : status;
}

MUTANT_CALL(evd_resize_loses_an_event, evd_resize, DAT_EVD_HANDLE evd, DAT_COUNT length)
{
	real.evd_dequeue_func(evd, &(DAT_EVENT){ 0 });
	return real.evd_resize_func(evd, length);
}

MUTANT_CALL(evd_full_drops_silently, evd_post_se, DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	static int dropped;
	const DAT_RETURN status = real.evd_post_se_func(evd, event);

	return IS(status, QUEUE_FULL) && !dropped++ ? DAT_SUCCESS : status;
}

MUTANT_CALL(evd_shorter_than_asked, evd_create, DAT_IA_HANDLE ia, DAT_COUNT length,
	    DAT_CNO_HANDLE cno, DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	return real.evd_create_func(ia, MIN(length, 32767), cno, flags, evd);
}

MUTANT_IGNORED(evd_unwaitable_ignored, evd_set_unwaitable, evd_query, EVD)
MUTANT_STATUS(evd_freed_in_use, evd_free, INVALID_STATE, DAT_SUCCESS)
MUTANT_IGNORED(cno_disable_ignored, evd_disable, evd_query, EVD)
MUTANT_STATUS(cno_freed_in_use, cno_free, INVALID_STATE, DAT_SUCCESS)

MUTANT_CALL(cno_timeout_has_the_evd_status, cno_wait, DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout,
	    DAT_EVD_HANDLE *evd)
{
	const DAT_RETURN status = real.cno_wait_func(cno, timeout, evd);

	return IS(status, QUEUE_EMPTY) ? FAILURE(TIMEOUT_EXPIRED) : status;
}

MUTANT_CALL(cno_forgets_early_triggers, cno_wait, DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout,
	    DAT_EVD_HANDLE *evd)
{
	real.cno_trigger_func(cno, evd);
	return real.cno_wait_func(cno, timeout, evd);
}

MUTANT_CALL(cno_agent_loses_its_data, cno_modify_agent, DAT_CNO_HANDLE cno,
	    DAT_OS_WAIT_PROXY_AGENT agent)
{
	static long elsewhere[8];

	agent.instance_data = elsewhere;
	return real.cno_modify_agent_func(cno, agent);
}

MUTANT_STATUS(srq_freed_in_use, srq_free, INVALID_STATE, DAT_SUCCESS)
MUTANT_QUERY(srq_outstanding_is_available, srq_query, SRQ, outstanding_dto_count,
	     param->available_dto_count)

MUTANT_CALL(srq_uses_one_segment, srq_post_recv, DAT_SRQ_HANDLE srq, DAT_COUNT count,
	    DAT_LMR_TRIPLET *iov, DAT_DTO_COOKIE cookie)
{
	return real.srq_post_recv_func(srq, MIN(count, 1), iov, cookie);
}

MUTANT_CALL(watermark_low_off_by_one, srq_set_lw, DAT_SRQ_HANDLE srq, DAT_COUNT mark)
{
	return real.srq_set_lw_func(srq, mark < INT32_MAX ? mark + 1 : mark);
}

MUTANT_CALL(watermark_hard_ignored, ep_set_watermark, DAT_EP_HANDLE ep, DAT_COUNT soft,
	    DAT_COUNT hard UNUSED)
{
	return real.ep_set_watermark_func(ep, soft, DAT_WATERMARK_INFINITE);
}
