# shellcheck shell=bash
# Usage: judge.sh SEED COUNT WITH_FAULTS SOURCE... Builds that many mutants of those files, and prints each one's fate.
. test/scripts/suite.sh

shopt -s nullglob
seed=$1 count=$2 with_faults=$3
work=$BUILD/mutants

# compile SOURCE OBJECT. By hand, as libtool would take longer than the tests do.
compile() {
	gcc -std=gnu11 -O1 -w -fPIC -fvisibility=hidden -include "$BUILD/config.h" \
		-I. -Idat/include -x c -c - -o "$2" <"$1" 2>/dev/null
}

object_of() {
	echo "$work/objects/${1//\//-}.o"
}

# link soft|verbs FOLDER [SOURCE]: with the mutant in place of that file.
link() {
	local objects=("$work"/objects/{dat,dapl-{core,ip,os,"$1"}}-*.o) libraries=(-ldat2)
	[ $# = 2 ] || objects=("${objects[@]/#$(object_of "$3")/$work/mutant.o}")
	[ "$1" = soft ] || libraries+=(-libverbs -lrdmacm -lmlx5)
	gcc -shared -pthread -Wl,-z,nodelete,-z,defs "${objects[@]}" -L"$prefix/lib" "${libraries[@]}" -o "$2/$1.so"
}

# mutate FOLDER SOURCE LINE TEXT. One that the compiler refuses, or that gives the same code, is no mutant.
mutate() {
	TEXT=$4 awk -v line="$3" '{print NR == line ? ENVIRON["TEXT"] : $0}' "$2" >"$work/mutant.c"
	compile "$work/mutant.c" "$work/mutant.o" && ! cmp -s "$work/mutant.o" "$(object_of "$2")" || return
	mkdir "$1"
	echo "$2:$3" >"$1/place"
	diff -u --label "a/$2" --label "b/$2" "$2" "$work/mutant.c" >"$1/patch"
	link soft "$1" "$2" && { [[ $2 == dapl/soft/* ]] || link verbs "$1" "$2"; } && return
	rm -r "$1"
	return 1
}

# The cases sleep much of the time, so there is a judge more than there are processors.
judge_survivors() { # conforms|endures
	find "$work/survivors" -mindepth 1 -maxdepth 1 -print0 | sort -z | xargs -0 -r -n4 -P$(($(nproc) + 1)) bash test/mutants/on_host.sh "$1"
}

count_survivors() {
	local survivors=("$work"/survivors/*)
	echo ${#survivors[@]}
}

rm -rf "$work"
mkdir -p "$work"/{objects,survivors}
for source in dapl/*/*.c dapl/*/*/*.c dat/common/*.c; do
	compile "$source" "$(object_of "$source")" || { echo "Cannot compile $source." >&2; exit 2; }
done
link soft "$work" && link verbs "$work" || exit 2
bash test/mutants/on_host.sh conforms "$work" || exit

made=0
while ((made < count)) && IFS=$'\t' read -r source line text; do
	printf -v mutant '%s/survivors/%04d' "$work" $((made + 1))
	mutate "$mutant" "$source" "$line" "$text" || continue
	made=$((made + 1))
done < <(perl test/mutants/choose.pl "$seed" "${@:4}")
judge_survivors conforms || exit
if compgen -G "$work/survivors/*/verbs.so" >/dev/null; then
	GUEST_OUT=$work GUEST_TIMEOUT=$((100 + 60 * $(count_survivors))) \
		test/vm/run "BUILD=${BUILD@Q} bash test/mutants/on_verbs.sh" || exit
fi
left=$(count_survivors)
[ -z "$with_faults" ] || judge_survivors endures || exit

for mutant in "$work"/survivors/*; do
	echo "SURVIVED $(<"$mutant/place"), as ${mutant##*/}"
	sed -En '3,$s/^([-+])\s*/  \1 /p' "$mutant/patch"
done
echo "Of $made mutants, datconform caught $((made - left))${with_faults:+, and the faults $((left - $(count_survivors))) more}."
