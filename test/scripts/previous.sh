# shellcheck shell=bash
# The cases of ./run previous.
# shellcheck source=test/scripts/conformance.sh
. test/scripts/conformance.sh

own_network
# 2e77b8d fails these with itself too.
filter=(--filter '*,!lmr.past_end_of_file.*,!outcome.[crw]*,!cno.*,!rsp.provider_ep,!psp.provider_ep_matches')
use_soft dapple-local
for pairing in 'soft previous' 'previous soft'; do
	read -r server client <<<"$pairing"
	dtest_modes "$server" "$client"
	check "datconform-$server-server" between_ends "$server" "$client" "${filter[@]}"
done
finish
