# Usage: awk -f synopsis.awk HEADER... PAGE.in
# Prints the page with a SYNOPSIS: the prototype of each function that its NAME section lists.

function print_prototype(text,    count, parameters, i, line) {
	gsub(/[ \t]+/, " ", text)
	gsub(/(INOUT|OUT) /, "", text)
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

FILENAME ~ /\.h$/ {
	if ($1 == "DAT_RETURN")
		name = substr($2, 1, index($2, "(") - 1)
	if (name)
		prototypes[name] = prototypes[name] $0
	if (/;$/)
		name = ""
	next
}

/^\.SH DESCRIPTION/ {
	print ".SH SYNOPSIS\n.nf\n.B #include <dat2/" (names ~ /add_provider/ ? "dat_registry" : "udat") ".h>"
	count = split(names, listed, /[ ,]+/)
	for (n = 1; n <= count; n++) {
		if (listed[n] in prototypes) {
			print ".PP"
			print_prototype(prototypes[listed[n]])
		}
	}
	print ".fi\n.PP\nLink with\n.BR \\-ldat2 ."
}

/^\.SH/ { in_names = $2 == "NAME" }
in_names { names = names " " $0 }
{ print }
