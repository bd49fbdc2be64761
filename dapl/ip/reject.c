// SPDX-License-Identifier: BSD-2-Clause
#include <string.h>

#include "dapl/ip/ip.h"

static const uint8_t reject_header[REJECT_HEADER_SIZE] = { 2, 0, 2, 0 };

void ep_report_rejection(struct ep *ep, struct private_data data)
{
	/* DAPL's last two bytes are its provider's version, which has varied. */
	if (data.size < REJECT_HEADER_SIZE || memcmp(data.bytes, reject_header, 2) != 0) {
		ep_report(ep, EP_REFUSED, LISTENER_REFUSED);
		return;
	}
	data.bytes = (const uint8_t *)data.bytes + REJECT_HEADER_SIZE;
	data.size -= REJECT_HEADER_SIZE;
	ep_report_with_data(ep, EP_PEER_REJECTED, data);
}

struct private_data rejection_encode(uint8_t buffer[REJECTION_MAX], const struct private_data *data)
{
	if (!data)
		return (struct private_data){ 0 };
	memcpy(buffer, reject_header, REJECT_HEADER_SIZE);
	return (struct private_data){
		buffer, REJECT_HEADER_SIZE + private_data_copy(buffer + REJECT_HEADER_SIZE, *data)
	};
}
