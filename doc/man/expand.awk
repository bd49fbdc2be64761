# Usage: awk -f expand.awk DECLARATIONS... PAGE.in
# Makes a manual page, with its declarations copied from the headers so that they cannot differ.
#
#   .Synopsis HEADER   the section, with the prototype of each call in the NAME section
#   .Call NAME...      a subsection for these calls, which starts with their prototypes
#   .Type NAME         the definition of a structure or union
#   .Names PREFIX      the constants whose names start so
#
# In running text, DAT's names become bold and `words in backquotes` italic.

function die(message) {
	print FILENAME ":" FNR ": " message >"/dev/stderr"
	exit 1
}

function print_prototype(name,    text, count, parameters, i, line) {
	if (!(name in prototypes))
		die("no header declares " name)
	text = prototypes[name]
	gsub(/[ \t]+/, " ", text)
	gsub(/\((IN)?OUT /, "(", text)
	gsub(/ (IN)?OUT /, " ", text)
	count = split(text, parameters, ", ")
	line = parameters[1]
	for (i = 2; i <= count; i++) {
		if (length(line parameters[i]) > 68) {
			print line ","
			line = "        " parameters[i]
		} else {
			line = line ", " parameters[i]
		}
	}
	print line
}

function print_text(text,    marked, word) {
	while (match(text, /`[^`]+`|(DAT|DCNT|DAPPLE|dat)_[A-Za-z0-9_]+|[a-z_.]+\([1-8]\)/)) {
		word = substr(text, RSTART, RLENGTH)
		marked = marked substr(text, 1, RSTART - 1)
		text = substr(text, RSTART + RLENGTH)
		if (word ~ /^`/)
			marked = marked "\\fI" substr(word, 2, length(word) - 2) "\\fP"
		else if (sub(/\(/, "\\fP(", word))
			marked = marked "\\fB" word
		else
			marked = marked "\\%\\fB" word "\\fP"
	}
	print marked text
}

FILENAME !~ /\.in$/ {
	sub(/[ \t]*\/\*.*\*\//, "")
	if ($1 == "DAT_RETURN" || $1 " " $3 == "static DAT_RETURN") {
		sub(/^static __inline__ /, "")
		call = substr($2, 1, index($2, "(") - 1)
	}
	if (call)
		prototypes[call] = prototypes[call] $0 (/\)$/ ? ";" : "")
	if (/[;)]$/)
		call = ""

	if (/^typedef (struct|union) .*\{$/)
		definition = ""
	line = $0
	sub(/__extension__ /, "", line)
	gsub(/\t/, "    ", line)
	definition = definition line "\n"
	if (/^\} [A-Z_]+;$/)
		types[substr($2, 1, length($2) - 1)] = definition

	if ($1 == "#define" || /^\t[A-Z0-9_]+(,|$| =)/) {
		constants[++constant_count] = $1 == "#define" ? $2 : $1
		sub(/,$/, "", constants[constant_count])
	}
	next
}

$1 == ".TH" {
	print $0 "\n.nh\n.ad l"
	next
}

$1 == ".Synopsis" {
	in_names = 0
	print ".SH SYNOPSIS\n.EX\n#include <" $2 ">"
	count = split(names, listed, /[ ,]+/)
	for (n = 3; n <= count && listed[n] != "\\-"; n++) {
		print ""
		print_prototype(listed[n])
	}
	print ".EE\n.PP\nLink with \\fB\\-ldat2\\fP."
	next
}

$1 == ".Call" {
	title = $2
	for (n = 3; n <= NF; n++)
		title = title ", " $n
	print ".SS " title "\n.EX"
	for (n = 2; n <= NF; n++)
		print_prototype($n)
	print ".EE\n.PP"
	next
}

$1 == ".Type" {
	if (!($2 in types))
		die("no header defines " $2)
	print ".PP\n.EX\n" types[$2] ".EE"
	next
}

$1 == ".Names" {
	found = ""
	for (n = 1; n <= constant_count; n++)
		if (index(constants[n], $2) == 1)
			found = found (found ? ",\n" : "") constants[n]
	if (!found)
		die("no constant starts with " $2)
	print_text(found ".")
	next
}

$1 == ".SH" { in_names = $2 == "NAME" }
$1 == ".EX" || $1 == ".EE" { in_example = $1 == ".EX" }
in_names && !/^\./ { names = names " " $0 }
in_names || in_example || /^\./ { print; next }
{ print_text($0) }
