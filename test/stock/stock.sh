# shellcheck shell=bash
# Runs the cases of test/stock/cases. Both ends use fixed ports: one run at a time on a host.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

# Most of these programs exit 0 after a failure, so what they print is judged too.
stock_errors='\<err(or)?\>|fail|unexpected|bad .*event|could not|cannot'

stock_passed() { # ROLE PATTERN...
	ended "$1" 0 || return
	# What dapltest says of a run that was shorter than a tick of its clock is no error.
	sed -i 's/Test completed successfully, but cannot calculate stats.*/Total WQE: too quick to time/' "$tmp/$1.log"
	never_printed "$1" "$stock_errors" && printed "$@"
}

stock_client() { # PATTERN COMMAND...
	start client "$client_stack" "${@:2}"
	stock_passed client "$1" "$extra"
}

stock_dapltest() { # -T TEST ARGUMENT...
	local client=(/usr/bin/dapltest "$1" "$2" -D "$ia" -s "$address" "${@:3}") finished
	# This one goes on until a registration fails.
	[[ $* != *limit_size_lmr ]] || local stock_errors='can not continue'
	case $2 in
	L) stock_client '^LimitTest: ' /usr/bin/dapltest -T L -D "$ia" "${@:3}"; return ;;
	# These provoke errors on purpose.
	F) stock_errors='Result: FAIL|failed in file|reboot for cleanup' stock_client 'Result: PASS' "${client[@]}"; return ;;
	T) finished='Transaction Test Finished' extra=${extra:-'Total WQE'} ;;
	P) finished='Finished performance test' extra=${extra:-'^raw: '} ;;
	Q) finished='Exiting' extra=${extra:-'Quit_Cmd'} ;;
	esac
	start server "$server_stack" /usr/bin/dapltest -T S -D "$ia"
	await server 'Service Point Ready' && stock_client 'End of Work' "${client[@]}" || return
	if [ "$2" = Q ]; then
		stock_passed server "$finished"
	else
		# The server is left to be stopped by a signal: quitting has a race of its own.
		await server "$finished" && never_printed server "$stock_errors" && loaded_own_stack server
	fi
}

stock_case() { # EXTRA_PATTERN PROGRAM ARGUMENT...
	local extra=$1 command=("/usr/bin/$2" "${@:3}" -P "$ia") pass ready=(await_listener)
	case ${*:2} in
	dapltest*) stock_dapltest "${@:3}"; return ;;
	'dtestx -q'*) stock_client 'Open_Query: .* num_attrs' "${command[@]}"; return ;;
	dtestcm*) pass='Connection Test Complete' ;;
	dtestsrq*) pass='SRQ Test Complete' ready=(await server 'ready on port') ;;
	dtestx*) pass='IB extension test - .*PASSED' ;;
	dtest*) pass='Test Complete. PASSED' ;;
	*) fail "there is no rule for judging $2"; return ;;
	esac
	start server "$server_stack" "${command[@]}" -s
	"${ready[@]}" && stock_client "$pass" "${command[@]}" -h "$address" && stock_passed server "$pass"
}

# Prints what a case needs and $attributes, the output of datinfo if a suite has set it, denies.
stock_lacks() { # NAME
	local denial
	case $1 in
	dtest-write-immed) denial='DAT_IB_IMMED_DATA +FALSE' ;;
	dtestx-atomics) denial='DAT_IB_FETCH_AND_ADD +FALSE' ;;
	dapltest-rdma) denial='max_iov_segments_per_rdma_read +1$' ;;
	dtestsrq-srq | dtestsrq-many) denial='max_recv_per_srq +0$' ;;
	*) return 1 ;;
	esac
	[[ ${attributes:-} ]] && grep -Eq -- "$denial" <<<"$attributes" && echo "this (${denial/ +/ is })" | tr -d '$'
}

# stock_cases SERVER_STACK CLIENT_STACK GLOB...: runs the cases so named, or instead those that
# ./run test --case asks for.
stock_cases() {
	local server_stack=$1 client_stack=$2 name command extra glob words lacking
	while IFS='|' read -r -u 3 name command extra; do
		name=${name// /}
		read -ra words <<<"$command"
		read -r extra <<<"$extra"
		for glob in "${@:3}"; do
			# shellcheck disable=SC2053 # It is a glob.
			[[ $name == ${CASES:-$glob} ]] || continue
			if lacking=$(stock_lacks "$name"); then
				skip "$name" "the provider does not offer $lacking"
			elif lacking=$(grep "^$name " <<<"${stock_faults:-}"); then
				skip "$name" "${lacking#* }"
			else
				check "$name" stock_case "$extra" "${words[@]}"
			fi
			break
		done
	done 3< <(grep '^[a-z]' "test/stock/${stock_table:-cases}")
}

# The cases that every pairing of stacks must pass.
stock_transfers() { # SERVER_STACK CLIENT_STACK
	stock_cases "$1" "$2" 'dtest-*' 'dtestcm-*' dapltest-{send,rdma,threads}
}
