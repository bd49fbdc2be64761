# shellcheck shell=bash
# datconform on InfiniBand or RoCE
# Needs: rdma
# Timeout: 900

. test/scripts/conformance.sh

use_device ib
conformance
# The cases that strict=on decides, and some that it must leave alone.
verbs_options=strict=on conformance 'argument.mask.*,lmr.no_remote_key,protection.[ls]*,read.*,transfer.no_room.*,write.local_length'
# With no keepalive in sight, a fenced request that is left in the backlog stays there.
verbs_options=peer_timeout=3600 conformance model.transfers
finish
