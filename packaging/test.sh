#!/usr/bin/env bash
# test.sh FOLDER: installs the package on a minimal Debian that has only GNU Radio and no network,
# runs both units under systemd, and upgrades.
set -euo pipefail
folder=$(realpath "$1")
clean=$folder/clean root=$folder/trial
if [ ! -e "$clean/ready" ]; then
    rm -rf "$clean"
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -1)
    debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$clean" $mirror
    chroot "$clean" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends gnuradio systemd dbus
    touch "$clean/ready"
fi
rm -rf "$root" && cp -a "$clean" "$root"
cp "$folder"/gr-rff_*.deb "$root/root/gr-rff.deb"
cp "$(dirname "$0")/trial.sh" "$root/root"
cat > "$root/etc/systemd/system/trial.service" <<EOF
[Unit]
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=/bin/bash /root/trial.sh
StandardOutput=append:/root/trial.log
StandardError=inherit
EOF
timeout 600 systemd-nspawn -qbD "$root" --private-network --register=no --keep-unit --console=pipe \
    systemd.unit=trial.service || true
cat "$root/root/trial.log"
grep -qx 'the package works' "$root/root/trial.log"
