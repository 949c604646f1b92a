#!/usr/bin/env bash
# Usage: two-namespaces.sh LINK MPIRUN ARGS...
# Runs in new user, network and PID namespaces, as the first machine. It makes a second, joins the two by a virtual
# cable and nothing else, and starts a rank on each.
set -euo pipefail
link=$1 mpirun=$2
shift 2
first=192.0.2.1 second=192.0.2.2

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM

# This process holds the second machine's namespaces open, and reports its id once they exist.
read -r holder < <(unshare --net --uts bash -c 'echo $$; exec sleep infinity')
ip link add "$link" type veth peer name "$link" netns "$holder"

configure() {
  local name=$1 address=$2
  shift 2
  "$@" bash -ec "hostname $name
    ip address add $address/24 dev $link
    ip link set lo up
    ip link set $link up"
}
configure first "$first" env
configure second "$second" nsenter --target "$holder" --net --uts

# It stands in for ssh, and so is given a host and then a command line.
cat >"$folder/enter" <<END
#!/bin/sh
shift
exec nsenter --target $holder --net --uts sh -c "\$*"
END
chmod +x "$folder/enter"

status=0
PATH=$(dirname "$mpirun"):$PATH TMPDIR=$folder OMPI_MCA_plm_rsh_agent=$folder/enter PRTE_MCA_plm_ssh_agent=$folder/enter \
  "$mpirun" --host "$first,$second" -n 2 "$@" || status=$?
awk -v link="$link:" '$1 == link { printf "%.1f MB crossed the link between the namespaces\n", ($2 + $10) / 1e6 }' \
  /proc/net/dev >&2
exit "$status"
