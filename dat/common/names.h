/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of DAT's constants, for the trace and the tools. */
#ifndef DAT_COMMON_NAMES_H
#define DAT_COMMON_NAMES_H

#include <dat2/udat.h>

/* Never null: a value that DAT does not define gives "unknown ...". */
const char *event_name(DAT_EVENT_NUMBER number);
const char *dto_status_name(DAT_DTO_COMPLETION_STATUS status);
const char *dto_operation_name(DAT_DTOS operation);
const char *ep_state_name(DAT_EP_STATE state);

#endif
