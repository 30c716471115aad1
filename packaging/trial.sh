#!/usr/bin/env bash
# Runs inside test.sh's clean system.
set -euo pipefail
trap 'echo "failed at line $LINENO"; journalctl --no-pager -n 30 -u "rff-*"' ERR
cd /var/tmp
eventually() { for _ in $(seq 60); do "$@" && return; sleep 1; done; false; }
api_has() {
    python3 -c 'import sys, urllib.request as web
page = web.Request("http://127.0.0.1:8754/api/" + sys.argv[2], headers={"Authorization": "Bearer " + sys.argv[1]})
sys.exit(sys.argv[3] not in web.urlopen(page).read().decode())' "$token" "$@" 2>/dev/null
}

dpkg -i /root/gr-rff.deb
band=(--sample-rate 20e6 --center-freq 2442.5e6)
rff simulate -o monday --links 3 "${band[@]}"
rff simulate -o /srv/tuesday --day 1 --links 2 --impostor 0x0005 "${band[@]}"
rff enroll monday.sigmf-meta -o /var/lib/rff/site.onnx
rff users add siem --no-password --role operator --state /var/lib/rff
token=$(rff users token siem)
sed -i 's|^uhd = .*|recording = "/srv/tuesday.sigmf-meta"\npaced = true\nrepeat = true|' /etc/rff/monitor.toml
systemctl enable --now rff-monitor rff-console
eventually api_has incidents identity_mismatch
id=$(rff incidents list | awk '/identity_mismatch/ { print $1 }')
rff incidents ack "$id"
rff report -o report.html

before=$(systemctl show -p MainPID rff-monitor)
dpkg -i /root/gr-rff.deb
has_restarted() { [ "$(systemctl show -p MainPID rff-monitor)" != "$before" ] && systemctl -q is-active rff-monitor; }
eventually has_restarted
eventually api_has status '"running"'
eventually api_has "incidents/$id" acknowledged
[ "$(rff incidents list | grep -c identity_mismatch)" = 1 ]
rff status

dpkg --purge gr-rff
[ -s /var/lib/rff/site.db ] && [ ! -e /usr/lib/gr-rff ]
echo 'the package works'
