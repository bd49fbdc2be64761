# shellcheck shell=bash
# What the suites of doc/examples share.
# shellcheck source=test/scripts/suite.sh
. test/scripts/suite.sh

# A suite may choose another stack.
stack=soft
examples=$BUILD/doc/examples store_port=7000

hello() {
	start hello "$stack" "$examples/hello" "$ia"
	ended hello 0 && printed hello '^Hello, RDMA$'
}

start_store() { # SIZE [WRAPPER...]
	rm -f "$tmp/store"
	truncate -s "$1" "$tmp/store"
	start server "$stack" "${@:2}" "$examples/blockstore/server" "$ia" "$store_port" "$tmp/store"
	await server '^Serving'
}

store_client() { # ROLE put|get FILE
	start "$1" "$stack" "$examples/blockstore/client" "$ia" "$address" "$store_port" "${@:2}"
}

same_bytes() { # CMP_ARGUMENT...
	cmp "$@" || fail "the copy differs"
}

out_and_back() { # BYTES
	head -c "$1" /dev/urandom >"$tmp/original"
	start_store "$1" || return
	store_client put put "$tmp/original"
	ended put 0 || return
	store_client get get "$tmp/copy"
	ended get 0 && same_bytes "$tmp/original" "$tmp/copy" || return
	signal_program server TERM
	ended server 0
}

# Waits until a client has moved 3 MiB. It then spends nearly all its time in a request.
await_busy() { # ROLE
	until grep -Eqs '^[rw]char: ([3-9][0-9]{6}|[0-9]{8,})$' "/proc/$(program_pid "$1")/io"; do
		[ -d "/proc/${pid_of[$1]}" ] || fail "the $1 ended early" || return
		sleep 0.01
	done
}

# The killed writer has the same bytes for the start of the store as the one that is checked.
survives_clients() { # BYTES ROUNDS
	local round
	head -c "$1" /dev/urandom >"$tmp/original"
	cp "$tmp/original" "$tmp/endless"
	truncate -s 64G "$tmp/endless"
	start_store 64G || return
	store_client stopped get /dev/null
	await_busy stopped && signal_program stopped STOP || return
	for ((round = 0; round < $2; round++)); do
		store_client reader get /dev/null
		store_client writer put "$tmp/endless"
		await_busy reader && await_busy writer || return
		store_client survivor put "$tmp/original"
		signal_program reader KILL
		signal_program writer KILL
		ended reader 137 && ended writer 137 && ended survivor 0 || return
	done
	signal_program stopped KILL
	ended stopped 137 && same_bytes -n "$1" "$tmp/original" "$tmp/store" || return
	store_client survivor put "$tmp/original"
	ended survivor 0 && signal_program server TERM || return
	ended server 0 && printed server '^Stopping, with [01] clients'
}
