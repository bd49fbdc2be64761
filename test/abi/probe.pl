# SPDX-License-Identifier: BSD-2-Clause
# Reads the output of `cc -E -dD` on the DAT headers, and writes a C++ program that prints one line
# for each type, member, enumerator, function and macro in them.
use strict;
use warnings;

my ($ours, $code, %macros) = (0, '');
while (<STDIN>) {
	if (/^# \d+ "(.*)"/) { $ours = $1 =~ m{/dat2/[^/]+$} }
	elsif (!$ours) { next }
	elsif (/^#define (\w+)(\(.*?\))? ?(.*)/) { $macros{$1} = [$2, $3] }
	else { $code .= $_ }
}

print <<'END';
#include <cstddef>
#include <iostream>
#include <typeinfo>
#include "all.h"
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)
#define SAY(kind, name, facts) std::cout << kind " " name " " << facts << "\n";
#define TYPE(t) SAY("type", #t, typeid(t *).name() << " " << sizeof(t) << " " << alignof(t))
#define MEMBER(t, m) SAY("member", #t "." #m, offsetof(t, m) << " " << typeid(&((t *)0)->m).name())
#define ENUMERATOR(e) SAY("enumerator", #e, (long long)e << " " << typeid(e).name())
#define FUNCTION(f) SAY("function", #f, typeid(f).name())
#define CONSTANT(c) SAY("constant", #c, (c) << " " << typeid(c).name())
#define MACRO(name, ...) SAY("macro", name, EXPANDED(__VA_ARGS__))
int main() {
END

my $braces = qr/(\{(?:[^{}]|(?-1))*\})/;
my $declared_name = qr/(\w+)\s*\)?\s*(?:\[\w+\]\s*)*$/;

sub members {
	my ($type, $prefix, $body) = @_;
	$body =~ s/^\{|\}$//g;
	while ($body =~ s/union\s*$braces\s*(\w*)\s*;//) {
		my ($inner, $name) = ($1, $2);
		members($type, $name ? "$prefix$name." : $prefix, $inner);
	}
	/$declared_name/ and print "MEMBER($type, $prefix$1)\n" for split /;/, $body;
}

while ($code =~ /\b(enum|struct|union)\s+(\w+)\s*$braces/g) {
	my ($kind, $type, $body) = ($1, "$1 $2", $3);
	print "TYPE($type)\n";
	if ($kind eq 'enum') { print "ENUMERATOR($_)\n" for $body =~ /[{,]\s*(\w+)/g }
	else { members($type, '', $body) }
}
$code =~ s/\)\s*$braces/);/g;
$code =~ s/$braces/ /g;
for (split /;/, $code) {
	if (/typedef/) { print "TYPE($1)\n" if /\(\s*\*\s*(\w+)\s*\)/ || /$declared_name/ }
	elsif (/(\w+)\s*\(/) { print "FUNCTION($1)\n" }
}

for my $name (sort keys %macros) {
	my ($parameters, $value) = @{ $macros{$name} };
	my $count = 0;
	if ($parameters) {
		$parameters =~ s/\w+/'arg' . ++$count/ge;
		# The status macros are compared by what they compute.
		print $name =~ /^DAT_(GET_(SUB)?TYPE|IS_WARNING)$/
		    ? "CONSTANT($name(~0U))\n" : "MACRO(\"$name\", $name$parameters)\n";
	} elsif ($value =~ /^\s*([A-Za-z]\w*)?\s*$/ && $name !~ /^DAT_(IA_|ATTR_|HW_)/) {
		print "MACRO(\"$name\", $name)\n"; # another name for something that need not be a value
	} elsif ($name eq 'DAT_OS_WAIT_PROXY_AGENT_NULL') {
		print "CONSTANT(!$name.instance_data && !$name.proxy_agent_func)\n";
	} else {
		print "CONSTANT($name)\n";
	}
}
print "}\n";
