# shellcheck shell=bash
# Usage: survey.sh COLUMN DIRECTORY. One run of datconform for ./run survey.

# shellcheck source=test/scripts/conformance.sh
. test/scripts/conformance.sh

stack=ours
case $1 in
tcp) own_network "$@"; use_soft dapple-tcp; stack=installed ;;
siw) use_device iwarp ;;
*) use_device ib ;;
esac
[[ $1 != *-ours ]] || stack=our-registry
[[ $1 != *-theirs ]] || stack=dapl
[[ $1 != scm-* ]] || wire=scm
datconform $stack '*' --jobs 6 --timeout-scale 3 --json "$2/$1.json"
