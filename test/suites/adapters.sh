# shellcheck shell=bash
# dtest and a selection from datconform under each adapter profile (imitated)
# Needs: guest
# Timeout: 600

. test/scripts/adapters.sh

# Where drivers differ: inline data, empty and many segments, slots, windows, SRQs and endings.
selection='transfer.every_small_size.send,transfer.gather.send.*,transfer.empty.*,transfer.most_segments,ep.large'
selection+=',flags.suppress_frees_slots,flags.suppress_then_disconnect,rmr.rebind.*,srq.too_short,psp.late_listener'
selection+=',disconnect.by.both.*,disconnect.*s.send'

for profile in $(profiles); do
	use_profile "$profile"
	check "$profile-dtest" dtest_pair '^Message ping-pong: ' ours ours -b 4096 -B 10
	share 2 conformance "$selection"
done
finish
