// SPDX-License-Identifier: BSD-2-Clause
/* Adapter profiles: the ways in which a family of adapters differs from rxe and siw. */
#ifndef TEST_ADAPTERS_PROFILES_H
#define TEST_ADAPTERS_PROFILES_H

#include <stdbool.h>

/* A value of 0 turns a row off. A limit never rises above that of the real device. */
#define ROWS(X)                                                                               \
	X(max_qp_wr)                                                                          \
	X(max_sge)                                                                            \
	X(max_send_sge) /* what a send queue takes, whatever is reported */                   \
	X(max_sge_rd)                                                                         \
	X(max_cqe)                                                                            \
	X(max_srq_wr)                                                                         \
	X(max_srq_sge)                                                                        \
	X(reads_in)                                                                           \
	X(reads_out)                                                                          \
	X(no_res_rd_atom) /* max_res_rd_atom is left at 0 */                                  \
	X(no_srq)                                                                             \
	X(no_srq_resize)                                                                      \
	X(no_atomics)                                                                         \
	X(infiniband) /* the port's link layer */                                             \
	X(fork_unsafe)                                                                        \
	X(sq_bytes)		/* the most that mlx5's send slots may add up to */           \
	X(inline_room)		/* more is refused with EINVAL */                             \
	X(inline_keeps_errno)	/* or without setting errno */                                \
	X(inline_cut)		/* or is cut down, and returned in cap */                     \
	X(inline_rounding)	/* a posted length counts as a multiple of this */            \
	X(inline_first_segment) /* the other segments are left out */                         \
	X(negative_errno)	/* from a post */                                             \
	X(no_windows)                                                                         \
	X(phantom_windows) /* announced but not given, and a send with invalidate fails */    \
	X(no_type_2_flag)  /* no flag announces windows of type 2 */                          \
	X(window_bytes)	   /* the longest window */                                           \
	X(window_range)	   /* an access is checked against the window, not its region */      \
	X(fixed_cq)                                                                           \
	X(slow_cq_resize)	  /* ms */                                                    \
	X(erase_completions)	  /* by destroying their QP */                                \
	X(lazy_send_slots)	  /* only polling frees a slot */                             \
	X(flush_from_last_polled) /* unsignalled successes show as flushed */                 \
	X(scatter_to_cqe)	  /* a small receive is filled when it is polled */           \
	X(empty_segment)	  /* where one with key 0 fails: enum empty_segment */        \
	X(no_segment)		  /* a receive or a read may have none */                     \
	X(clean_empty_read)	  /* one behind another read fetches nothing */               \
	X(late_last_wqe)	  /* ms */                                                    \
	X(last_wqe_flush)	  /* an SRQ's newest buffer is flushed before that event */   \
	X(resolve_timeouts)	  /* how many address queries, and route queries, time out */ \
	X(lost_disconnect)	  /* ms until it is sent again */                             \
	X(refusal_is_reset)                                                                   \
	X(closed_post_einval) /* ms from the peer's close to its event */                     \
	X(slow_close)	      /* ms from rdma_disconnect() to its event */                    \
	X(destroy_waits)      /* for that close to end */                                     \
	X(stop_resets)	      /* a stream whose close has not ended */                        \
	X(slow_connect)	      /* ms */                                                        \
	X(slow_accept)	      /* ms */

/* Calls that are counted whatever the profile. */
#define COUNTERS(X) X(resize_cq) X(arm_for_all) X(cq_event)

#define ROW_ENUMERATOR(name) ROW_##name,
enum row {
	ROWS(ROW_ENUMERATOR) COUNTERS(ROW_ENUMERATOR) ROWS_AND_COUNTERS,
	ROW_COUNT = ROW_resize_cq
};

enum empty_segment {
	EMPTY_ON_SRQ = 1,
	EMPTY_ON_QP = 2,
	EMPTY_IN_READ = 4
};

struct setting {
	enum row row;
	unsigned long value;
	const char *source;
};

struct profile {
	const char *name;
	bool iwarp;
	const char *family;
	const struct setting *settings;
};

/* Each array ends with an entry of zeros. */
extern const struct profile profiles[];
extern const struct setting settings_in_no_profile[];
extern const char *const row_names[];

/* How many times a row has taken effect, or a counted call was made, in this process. */
unsigned long adapter_hits(const char *name);

#endif
