# shellcheck shell=bash
# The manual's commands run, its code is that of the examples, and its links lead somewhere
# Packages: iproute2
# Timeout: 400

. test/scripts/suite.sh

pages=(README.md CONTRIBUTING.md doc/*.md)

block() { # PAGE LANGUAGE NUMBER
	awk -v language="$2" -v wanted="$3" '
		/^```/ { inside = !inside && $0 == "```" language && ++count == wanted; next }
		inside' "$1"
}

count_blocks() { # PAGE LANGUAGE
	grep -c "^\`\`\`$2\$" "$1"
}

# What a reader would put in, and options that keep datconform short, as other suites run it whole.
# A line for a server goes to the background, to be awaited at the end.
fill_in() {
	# shellcheck disable=SC2016 # They are expanded when the block is run.
	sed -E -e 's/ +# .*//; s/-P (IA|OTHER)/-P dapple-tcp/; s/SERVER/127.0.0.1/' \
		-e "s#/path/to/libmine.so mine.1.0 \"\"#libdapple-soft.so.2 dapple.2.0 \"lo\"#" \
		-e '/ --(client|level|html|junit) /s/^(.*datconform .*)/\1 --filter "send.*"/; /^datconform -P [a-z-]+$/s/$/ --jobs 16/' \
		-e '/--server$|^dtest -P [a-z-]+$/s/$/ \& server=$!/' \
		-e '/--client | -h /s/$/ \&\& wait $server/'
}

runs() { # PAGE NUMBER
	rm -rf "$tmp/work"
	mkdir "$tmp/work"
	ln -s "$PWD/doc" "$PWD/README.md" "$tmp/work"
	block "$1" sh "$2" | fill_in >"$tmp/commands"
	(cd "$tmp/work" && PATH=$prefix/bin:$PATH PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig \
		timeout 150 bash -ex "$tmp/commands") &>"$tmp/block.log" || fail "it ended with status $?"
}

# These would start the tests again, so each line is only checked for naming a command that there is.
names_commands() { # PAGE NUMBER
	local runner command
	while read -r runner command _; do
		[ "$runner" != test/vm/run ] || command=
		"$runner" ${command:+"$command"} --help >/dev/null || fail "there is no $runner $command" || return
	done < <(block "$1" sh "$2")
}

is_excerpt() { # PAGE NUMBER
	local excerpt
	excerpt=$(block "$1" c "$2" | tr -d ' \t\n')
	[[ -n $excerpt && $(tr -d ' \t\n' <doc/examples/hello.c) == *"$excerpt"* ]] || fail "hello.c has no such code"
}

links_lead_somewhere() { # PAGE
	local file anchor
	while IFS='#' read -r file anchor; do
		file=${file:+$(dirname "$1")/$file}
		[ -e "${file:=$1}" ] || fail "there is no $file" || return
		[ -z "$anchor" ] || sed -n 's/^#* //p' "$file" | tr -dc '[:alnum:] \n-' | tr ' [:upper:]' '-[:lower:]' |
			grep -qx -- "$anchor" || fail "$file has no heading $anchor" || return
	done < <(grep -Po '\]\(\K[^):]+(?=\))' "$1")
}

# A block that is a file to be saved, not commands.
is_suite() { # PAGE NUMBER
	block "$1" sh "$2" >"$tmp/suite.sh"
	bash "$tmp/suite.sh" &>"$tmp/suite.log" && printed suite '^1 passed, 0 failed$'
}

need_own_network
# For dapple-net.
ip -batch - <<END
link add near up type veth peer name far
link set far up
address add $near/24 dev near
route add default dev near
END
for page in "${pages[@]}"; do
	name=$(basename "$page" .md)
	check "$name-links" links_lead_somewhere "$page"
	for number in $(seq "$(count_blocks "$page" c)"); do
		check "$name-code-$number" is_excerpt "$page" "$number"
	done
	for number in $(seq "$(count_blocks "$page" sh)"); do
		case $(block "$page" sh "$number") in
		./run* | test/vm/run*) check "$name-commands-$number" names_commands "$page" "$number" ;;
		'# shellcheck'*) check "$name-commands-$number" is_suite "$page" "$number" ;;
		./autogen.sh*) skip "$name-commands-$number" "./run release runs them, as they install" ;;
		*) check "$name-commands-$number" runs "$page" "$number" ;;
		esac
	done
done
finish
