#!/usr/bin/perl
# Usage: choose.pl SEED FILE...
# Prints every one-line mutation of the files, in an order that follows from the seed:
# the file, the line's number and its new text, with tabs between them.
use strict;
use warnings;
use List::Util 'shuffle';

# A pattern, and what takes its place.
my @operators = (
	[ qr/ == /, ' != ' ], [ qr/ != /, ' == ' ],
	[ qr/ < /, ' <= ' ], [ qr/ <= /, ' < ' ], [ qr/ > /, ' >= ' ], [ qr/ >= /, ' > ' ],
	[ qr/ &&/, ' ||' ], [ qr/ \|\|/, ' &&' ],
	[ qr/ \+ /, ' - ' ], [ qr/ - /, ' + ' ], [ qr/ \+= /, ' -= ' ], [ qr/ -= /, ' += ' ],
	[ qr/\btrue\b/, 'false' ], [ qr/\bfalse\b/, 'true' ],
	[ qr/\bMIN\(/, 'MAX(' ], [ qr/\bMAX\(/, 'MIN(' ],
	[ qr/(?<=[( ])!(?=[a-z(])/, '' ],
	[ qr/\bif \((?=[^|]*\)( \{)?$)/, 'if (0 && ' ],
	# A statement that is a call or an assignment.
	[ qr/^(?!return|goto|else)[a-z_*][\w.>\[\]-]*(\(.*\)| [-+|&]?= .*|\+\+|--);$/, ';' ],
);

srand(shift @ARGV);
my @mutations;
while (my $line = <>) {
	my ($code) = $line =~ /^\t\s*(.*)/;
	# Messages, assertions and hints to the processor do not change what a call does.
	next if !defined $code || $code =~ m{^(/\*|\* )|"|assert|prefetch|log_};
	for my $operator (@operators) {
		my ($pattern, $replacement) = @$operator;
		while ($code =~ /$pattern/g) {
			my $mutant = substr($code, 0, $-[0]) . $replacement . substr($code, $+[0]);
			push @mutations, join("\t", $ARGV, $., $mutant =~ tr/\t/ /r) . "\n";
		}
	}
} continue {
	close ARGV if eof;
}
print shuffle @mutations;
