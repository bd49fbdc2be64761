# shellcheck shell=bash
# The cases of ./run previous.
# shellcheck source=test/scripts/conformance.sh
. test/scripts/conformance.sh

own_network
# 2e77b8d fails these with itself too.
chosen='*,!cno.*,!rsp.provider_ep,!psp.provider_ep_matches,!atomic.arrives_with_read.*,!shortage.spares_*,!watermark.hard_[tw]*'
chosen+=',!lmr.past_end_of_file.*,!lmr.lone_hole.*,!lmr.*_cut,!lmr.*_cut.*,!*.file_cut*,!*.full_disk*,!srq.outlasts_senders,!pause.then_reset,!stall.sender_leaves*,!rmr.rebind_flushed,!model.mixture.target_leaves'
# It has no window and sends no notices, so it cannot tell what a connection's end has lost.
chosen+=',!outcome.[chilrw]*,!outcome.drain_is_cut.*,!outcome.outlasts_*,!pause.sender_*,!pause.then_killed.send.*,!failure.blames_send.long,!exit.after_many_ias'
# It has the departures, but does not declare them.
chosen+=',!protection.local_read.*,!read.empty_remote,!read.beyond_target,!transfer.no_room.*'
filter=(--filter "$chosen")
use_soft dapple-local
for pairing in 'soft previous' 'previous soft'; do
	read -r server client <<<"$pairing"
	dtest_modes "$server" "$client"
	check "datconform-$server-server" between_ends "$server" "$client" "${filter[@]}"
done
finish
