# shellcheck shell=bash
# In the guest: the mutants of the core that the software provider has no use for, such as those in datagrams.
# shellcheck source=test/mutants/survivors.sh
. test/mutants/survivors.sh

conforms() { # LIBRARY
	passes "$1" "$device $port cm=scm" "$prefix/bin/datconform" --jobs 8 --timeout-scale 4 \
		--filter 'datagram.*,counters.*,flags.*,ia.offers*,watermark.*,cno.*,evd.[dorstuw]*,srq.*,modify.*,ia.close_[gr]*'
}

use_device ib
conforms "$GUEST_OUT/verbs.so" || fails_unmutated
for library in "$GUEST_OUT"/survivors/*/verbs.so; do
	conforms "$library" || convict "${library%/*}" 'datconform on verbs'
done
