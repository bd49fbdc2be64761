# shellcheck shell=bash
# Usage: judge.sh SEED COUNT [--faults]. Builds that many mutants of the software provider, and prints each one's fate.
# shellcheck source=test/scripts/faults.sh
. test/scripts/faults.sh

own_network "$@"
seed=$1 count=$2 with_faults=${3:-}
work=$BUILD/mutants
mapfile -t sources < <(find dapl/core dapl/ip dapl/os dapl/soft -name '*.c' | sort)

# compile SOURCE OBJECT. By hand, as libtool would take longer than the tests do.
compile() {
	gcc -std=gnu11 -O1 -w -fPIC -fvisibility=hidden -include "$BUILD/config.h" \
		-I. -Idat/include -x c -c - -o "$2" <"$1" 2>/dev/null
}

object_of() {
	echo "$work/objects/${1//\//-}.o"
}

# link [SOURCE]: with the mutant in place of that file.
link() {
	local objects=("$work"/objects/*.o)
	[ $# = 0 ] || objects=("${objects[@]/#$(object_of "$1")/$work/mutant.o}")
	gcc -shared -pthread -Wl,-z,nodelete,-z,defs "${objects[@]}" -L"$prefix/lib" -ldat2 -o "$work/mutant.so"
}

# passes PROGRAM PARAMETERS OPTION...
passes() {
	echo "mutant u2.0 threadsafe default $work/mutant.so dapple.2.0 \"$2\" \"\"" >"$work/dat.conf"
	DAT_OVERRIDE=$work/dat.conf "$1" -P mutant --jobs 12 --stop-on-failure "${@:3}" >"$work/log" 2>&1 </dev/null
}

# The forms of the provider that run the file: its parameters, and after a bar an option for datconform.
forms_for() { # SOURCE
	case $1 in
	*/tcp/*) printf '%s\n' 'lo shm=off crc=on strict=on' 'lo shm=off' ;;
	*/shm/*) printf '%s\n' lo 'lo|--mapped' 'lo shm=ring strict=on' ;;
	*/strict.c) printf '%s\n' 'lo strict=on' lo ;;
	*/parameters.c) printf '%s\n' 'lo 1 spin_us=0x10 peer_timeout=30 listen=ALL' '' ;;
	*/address*.c | */interface.c | */route.c) printf '%s\n' lo '::1 shm=off' localhost '' ;;
	*) printf '%s\n' lo 'lo shm=off strict=on' ;;
	esac
}

conforms() { # SOURCE
	local parameters option nowhere
	while IFS='|' read -r parameters option; do
		nowhere=192.0.2.1
		[[ $parameters != ::* ]] || nowhere=2001:db8::1
		passes "$prefix/bin/datconform" "$parameters" --filter '*,!*.64m' --unreachable "$nowhere" ${option:+"$option"} ||
			return
	done < <(forms_for "$1")
}

endures() { # SOURCE
	local filter=$local_faults,'child.*,engine.*,flag.*,held.*,limit.*,ending.*'
	local faults=("$BUILD/test/faults/faults") options=(--timeout-scale 4 --filter)
	[[ $1 == */shm/* ]] || passes "${faults[@]}" "lo shm=off $short_timeout" "${options[@]}" "$filter" || return
	[[ $1 == */tcp/* ]] || passes "${faults[@]}" "lo $short_timeout" "${options[@]}" "$filter,sharing.*,mapped.*"
}

first_failure() {
	grep -am1 '^FAIL\|cannot open' "$work/log" | cut -c1-80
}

rm -rf "$work"
mkdir -p "$work"/{objects,survivors}
for source in "${sources[@]}" dat/common/*.c; do
	compile "$source" "$(object_of "$source")" || { echo "Cannot compile $source." >&2; exit 2; }
done
for source in dapl/soft/{tcp/send,shm/put,route,link}.c; do
	if ! link || ! conforms "$source"; then
		echo "The provider fails without a mutation: $(first_failure)" >&2
		exit 2
	fi
done

made=0 by_conformance=0 by_faults=0
while ((made < count)) && IFS=$'\t' read -r source line text; do
	TEXT=$text awk -v line="$line" '{print NR == line ? ENVIRON["TEXT"] : $0}' "$source" >"$work/mutant.c"
	# One that the compiler refuses, or that gives the same code, is no mutant.
	if ! compile "$work/mutant.c" "$work/mutant.o" || cmp -s "$work/mutant.o" "$(object_of "$source")" ||
		! link "$source"; then
		continue
	fi
	made=$((made + 1))
	if ! conforms "$source"; then
		echo "CAUGHT $source:$line: $(first_failure)"
		by_conformance=$((by_conformance + 1))
	elif [ -n "$with_faults" ] && ! endures "$source"; then
		echo "CAUGHT by the faults $source:$line: $(first_failure)"
		by_faults=$((by_faults + 1))
	else
		printf 'SURVIVED %s:%s\n  - %s\n  + %s\n' "$source" "$line" "$(sed -n "${line}s/^\s*//p" "$source")" "$text"
		diff -u --label "a/$source" --label "b/$source" "$source" "$work/mutant.c" \
			>"$work/survivors/$made-${source##*/}-$line.patch"
	fi
done < <(perl test/mutants/choose.pl "$seed" "${sources[@]}")
echo "Of $made mutants, datconform caught $by_conformance${with_faults:+, and the faults $by_faults more}."
