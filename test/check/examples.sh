# shellcheck shell=bash
# The programs of doc/examples on both software links

. test/scripts/examples.sh

unsynced_write_fails() {
	start_store 4M strace -D -o /dev/null -e inject=fdatasync:error=EIO:when=2 || return
	store_client put put /dev/zero
	ended put 1 && printed put 'failed at offset 1048576: Input/output error'
}

too_large_file() {
	start_store 1500K || return
	store_client put put /dev/zero
	ended put 1 && printed put 'holds only 1536000 bytes'
}

own_network
for name in dapple-tcp dapple-local; do
	use_soft $name
	check "$name-hello" hello
	check "$name-out-and-back" out_and_back $((256 << 20))
	check "$name-odd-size" out_and_back 1048577
	check "$name-survives-clients" survives_clients 9000000 3
done
check_with strace unsynced-write-fails unsynced_write_fails
check too-large-file too_large_file
finish
