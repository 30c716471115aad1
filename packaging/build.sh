#!/usr/bin/env bash
# build.sh PYTHON FOLDER: a package for the Debian release that this runs on. It holds a virtual
# environment with every Python library but NumPy, so it needs nothing but GNU Radio.
set -euo pipefail
umask 022
python=$1 folder=$(realpath -m "$2")
cd "$(dirname "$0")/.."
root=$folder/root home=/usr/lib/gr-rff
rm -rf "$root" "$folder"/*.deb "$folder"/*.whl
mkdir -p "$root"/{DEBIAN,usr/bin,usr/share/doc/gr-rff}

.venv/bin/pip wheel -q --no-deps --no-build-isolation --config-settings=build-dir=build/wheel -w "$folder" .
"$python" -m venv --system-site-packages --without-pip "$root$home"
site=$(echo "$root$home"/lib/python3*/site-packages)
numpy=$("$python" -c 'import numpy; print(numpy.__version__)')
.venv/bin/pip install -q --no-compile --no-warn-conflicts --target "$site" "$folder"/*.whl "numpy==$numpy"
rm -rf "$site"/{bin,numpy,numpy.libs,numpy-*,share} "$site"/gr_rff-*/direct_url.json "$root$home"/bin/[Aa]ctivate*
sed -i '/^command = /d' "$root$home/pyvenv.cfg"

for program in rff rff_monitor.py; do
    sed "1s|.*|#!$home/bin/python|" "gr-rff/$program" > "$root/usr/bin/$program"
    chmod 755 "$root/usr/bin/$program"
done
install -d "$root/lib/systemd/system"
for unit in rff-monitor.service rff-console.service; do
    sed '1d; s|/opt/gr-rff/.venv/bin|/usr/bin|' "gr-rff/$unit" > "$root/lib/systemd/system/$unit"
done
install -D -m 640 -t "$root/etc/rff" gr-rff/monitor.toml gr-rff/console.env
cp -r README.md CHANGELOG.md docs "$root/usr/share/doc/gr-rff"
cp LICENSE "$root/usr/share/doc/gr-rff/copyright"

install -t "$root/DEBIAN" packaging/{postinst,prerm,postrm}
printf '/etc/rff/%s\n' monitor.toml console.env > "$root/DEBIAN/conffiles"
version=$(.venv/bin/rff --version)
commits=$(git rev-list --count HEAD 2>/dev/null || echo 0)
minor=$("$python" -c 'import sys; print(sys.version_info.minor)')
gnuradio=$(dpkg-query -Wf '${source:Upstream-Version}' gnuradio)
# The libraries that ours are linked to, and that GNU Radio might not bring.
libraries=$(objdump -p "$site"/gnuradio/rff/*.so* | awk '/NEEDED/ { print "*/" $2 }' | sort -u |
    { xargs dpkg -S 2>/dev/null || true; } | grep -v -e '^lib32' -e '-cross:' | cut -d: -f1 | sort -u | paste -sd,)
cat > "$root/DEBIAN/control" <<EOF
Package: gr-rff
Version: $version+$commits
Architecture: $(dpkg --print-architecture)
Maintainer: The gr-rff project <gr-rff@localhost>
Section: net
Priority: optional
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: gnuradio (>= $gnuradio), python3 (>= 3.$minor), python3 (<< 3.$((minor + 1))), $libraries
Suggests: uhd-host, soapysdr-tools
Description: RF-fingerprint identity checks for IEEE 802.15.4
 Hears all 16 channels through one wideband SDR, and raises an alert when a
 transmitter does not fit the address that it claims. With a web console.
EOF
dpkg-deb --root-owner-group -Zzstd -z6 --build "$root" "$folder"
rm -rf "$root" "$folder"/*.whl
