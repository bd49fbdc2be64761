/* SPDX-License-Identifier: BSD-2-Clause */
/* CRC32C, the checksum of MPA. */
#ifndef DAPL_SOFT_TCP_CRC32C_H
#define DAPL_SOFT_TCP_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Continues a CRC, which starts at 0. The first uses the processor's instruction if it has one. */
uint32_t crc32c(uint32_t crc, const void *bytes, size_t size);
uint32_t crc32c_portable(uint32_t crc, const void *bytes, size_t size);

#endif
