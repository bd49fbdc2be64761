# Usage: awk -f markdown.awk TEXT.md PAGE.in
# Prints the page with the text in place of its line .Markdown, so that the two cannot differ.
# It knows headings, lists, code, links and tables, whose rows become tagged paragraphs.

function escape(text,    parts, count, i) {
	count = split(text, parts, "\\")
	text = parts[1]
	for (i = 2; i <= count; i++)
		text = text "\\e" parts[i]
	gsub(/-/, "\\-", text)
	gsub(/µ/, "\\(mc", text)
	gsub(/×/, "\\(mu", text)
	return text ~ /^[.']/ ? "\\&" text : text
}

function inline(text,    link) {
	while (match(text, /\[[^][]+\]\([^)]+\)/)) {
		split(substr(text, RSTART + 1, RLENGTH - 2), link, /\]\(|#/)
		text = substr(text, 1, RSTART - 1) link[1] (link[2] ? " [" link[2] "]" : "") substr(text, RSTART + RLENGTH)
	}
	text = escape(text)
	while (sub(/`/, "\\fB", text))
		sub(/`/, "\\fP", text)
	return text
}

function add(line) {
	body = body line "\n"
}

function add_row(    cells, count, i) {
	count = split(substr($0, 2, length($0) - 2), cells, "|")
	for (i = 1; i <= count; i++)
		gsub(/^ +| +$/, "", cells[i])
	if (++rows == 1) {
		heading = cells[2]
	} else if (rows > 2) {
		add(".TP\n" inline(cells[1]))
		add(inline(cells[count]))
		if (count > 2 && cells[2] != "")
			add(".br\n" inline(heading ": " cells[2]))
	}
}

FILENAME ~ /\.in$/ {
	printf "%s", $0 == ".Markdown" ? body : $0 "\n"
	next
}

/^```/ { in_code = !in_code; add(in_code ? ".PP\n.EX" : ".EE"); next }
in_code { add(escape($0)); next }
/^# / { next }
/^## / { add(".SH " toupper(substr($0, 4))); after_gap = 0; next }
/^### / { add(".SS " substr($0, 5)); after_gap = 0; next }
/^\|/ { add_row(); next }
/^$/ { rows = 0; after_gap = 1; next }
/^(-|[0-9]+\.) / { add(".IP " ($1 == "-" ? "\\(bu" : $1) " 3"); $1 = ""; after_gap = 0 }
{
	if (after_gap)
		add(".PP")
	after_gap = 0
	sub(/^ +/, "")
	add(inline($0))
}
