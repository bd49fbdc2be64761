# shellcheck shell=bash
# The man pages: one for each call, well formed, with true prototypes and every public name
# Packages: binutils groff-base man-db

. test/scripts/suite.sh

headers=("$prefix"/include/dat2/{dat,dat_error,dat_ib_extensions,dat_platform_specific,dat_registry,udat,udat_config}.h)
# Guards, what only the headers' own macros use, and what Dapple does not offer or count.
unneeded='^_|_BASE$|_OP$|^DAT_(API|EXPORT|EXTENSIONS|NAME_ARG|IA_HANDLE_TO_UL|UL_TO_IA_HANDLE)$|[Cc][Oo][Ll][Ll]|^DAT_INVALID_(ARG|HANDLE)[0-9]'

pages() {
	find "$prefix/share/man" -type f | sort
}

render() {
	pages | xargs -n1 groff -man -t -Tutf8 -P-cbou -rLL=2000n
}

without_comments() {
	sed -e :more -e '/\\$/ { N; s/\\\n//; b more }' "${headers[@]}" | cc -fpreprocessed -dD -E -P -w -
}

page_for_everything() {
	local name page count=0
	for name in $(nm -D --defined-only -j "$prefix/lib/libdat2.so.2" | sed -n '/^dat_/s/@.*//p') \
		$(grep -o 'dat_[a-z_]*' doc/man/macros.proto) dat dat.conf $(ls "$prefix/bin"); do
		page=$(man -M "$prefix/share/man" -w "$name") || fail "man finds no $name" || return
		grep -qw "$name" "$page" || fail "$page does not mention $name" || return
		count=$((count + 1))
	done
	[ "$count" -gt 90 ] || fail "only $count names were tried"
}

pages_are_well_formed() {
	pages | xargs -n1 groff -man -t -Tutf8 -ww -z 2>"$tmp/groff.log" && never_printed groff .
}

references_lead_somewhere() {
	local name section
	while IFS='()' read -r name section; do
		[ -e "$prefix/share/man/man$section/$name.$section" ] || fail "there is no $name($section)" || return
	done < <(grep -Eo '\bdat[a-z_.]*\([1-8]\)' "$tmp/text" | sort -u)
}

# A function is declared again, and a macro is called with arguments of the printed types.
prototypes_compile() {
	local count
	tr -s ' \n' ' ' <"$tmp/text" | grep -Eo 'DAT_RETURN dat_[a-z_]+\([^)]*\);' | sort -u >"$tmp/prototypes"
	count=$(wc -l <"$tmp/prototypes")
	[ "$count" -gt 90 ] || fail "the pages print only $count prototypes" || return
	awk -F'[()]' '
		BEGIN { print "#include <dat2/dat_ib_extensions.h>\n#include <dat2/dat_registry.h>" }
		{
			name = substr($1, length("DAT_RETURN ") + 1)
			arguments = $2
			gsub(/(const )?[A-Za-z0-9_]+ \**/, "", arguments)
			printf "#ifdef %s\nDAT_RETURN call_%s(%s) { return %s(%s); }\n", name, name, $2, name, arguments
			printf "#else\n%s\n#endif\n", $0
		}' "$tmp/prototypes" >"$tmp/prototypes.c"
	cc -Wall -Wextra -Werror -I"$prefix/include" -fsyntax-only "$tmp/prototypes.c" &>"$tmp/cc.log"
}

none_is_missing() { # NAMES TEXT
	local missing
	[ "$(wc -l <"$1")" -gt 150 ] || fail "the headers seem to have only $(wc -l <"$1") names" || return
	missing=$(grep -Eo '\w+' "$2" | sort -u | comm -13 - "$1" | xargs)
	[ -z "$missing" ] || fail "no page has $missing"
}

# A counter that stays 0 needs no entry, and nobody needs a tag where there is a typedef.
names_are_there() {
	{
		without_comments | sed -E '/#include/d; s/(struct|union|enum) \w+//' | grep -Eo '\b(DAT|dat)_\w+' | grep -Ev "$unneeded"
		grep -Eho '\bDCNT_\w+[A-Z]\b' dapl/core/counters.c
		grep -Eo '"(DAT|DAPPLE)_\w+"' dapl/core/ia_query.c | tr -d '"'
	} | sort -u >"$tmp/names"
	none_is_missing "$tmp/names" "$tmp/text"
}

# In a page's own words, not only in the definition that it prints.
members_are_described() {
	without_comments | sed -n '/^typedef \(struct\|union\) dat_ib_coll/,/^}/d; /^typedef \(struct\|union\)/,/^}/p' |
		sed -En 's/^ .*[ *]([a-z_0-9]+)(\[.*\])?;$/\1/p' | sort -u >"$tmp/members"
	grep -ho "\`[^\`]*\`" doc/man/*.3.in >"$tmp/described"
	none_is_missing "$tmp/members" "$tmp/described"
}

options_are_in_dat_conf() {
	local option count=0
	groff -man -Tutf8 -P-cbou "$prefix/share/man/man5/dat.conf.5" >"$tmp/dat.conf.txt"
	while read -r option; do
		grep -Eq "^ +$option\b" "$tmp/dat.conf.txt" || fail "dat.conf(5) has no entry for $option" || return
		count=$((count + 1))
	done < <(sed -En 's/.*"([a-z_]+)", (SETTING|offsetof).*/\1/p' dapl/core/*.h dapl/*/transport.c)
	[ "$count" -gt 15 ] || fail "only $count options were found"
}

render >"$tmp/text"
check man-pages page_for_everything
check man-syntax pages_are_well_formed
check man-references references_lead_somewhere
check man-prototypes prototypes_compile
check man-names names_are_there
check man-members members_are_described
check man-options options_are_in_dat_conf
finish
