/* SPDX-License-Identifier: BSD-2-Clause */
/* Everything that a file of cases needs. catalog.h says how to declare one. */
#ifndef CONFORMANCE_CASES_H
#define CONFORMANCE_CASES_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/conformance/fixture/backlog.h"
#include "test/conformance/fixture/cno.h"
#include "test/conformance/fixture/datagram.h"
#include "test/conformance/fixture/draw.h"
#include "test/conformance/fixture/exits.h"
#include "test/conformance/fixture/file.h"
#include "test/conformance/fixture/network.h"
#include "test/conformance/fixture/object.h"
#include "test/conformance/fixture/pause.h"
#include "test/conformance/fixture/process.h"
#include "test/conformance/fixture/relay.h"
#include "test/conformance/fixture/shortage.h"
#include "test/conformance/fixture/srq.h"
#include "test/conformance/fixture/tcp.h"
#include "test/conformance/fixture/trace.h"
#include "test/conformance/fixture/waiter.h"
#include "test/conformance/fixture/window.h"

#define UD .needs = DATAGRAMS

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#endif
