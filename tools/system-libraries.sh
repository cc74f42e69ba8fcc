#!/bin/sh
# Installs the Linux libraries that Qt needs, or prints the command that would.
# With the argument "desktop", also those that it needs to open a window.
set -eu
[ "$(uname)" = Linux ] || exit 0

# Each entry is a library file and the Debian package that provides it.
required="libEGL.so.1:libegl1 libGL.so.1:libgl1 libglib-2.0.so.0:libglib2.0-0
    libdbus-1.so.3:libdbus-1-3 libfontconfig.so.1:libfontconfig1 libxkbcommon.so.0:libxkbcommon0
    libgssapi_krb5.so.2:libgssapi-krb5-2 libbrotlidec.so.1:libbrotli1 libgomp.so.1:libgomp1
    libnss3.so:libnss3 libasound.so.2:libasound2 libgbm.so.1:libgbm1 libudev.so.1:libudev1
    libXcomposite.so.1:libxcomposite1 libXdamage.so.1:libxdamage1 libXfixes.so.3:libxfixes3
    libXrandr.so.2:libxrandr2 libXtst.so.6:libxtst6 libxkbfile.so.1:libxkbfile1
    libxcb-dri3.so.0:libxcb-dri3-0"
if [ "${1:-}" = desktop ]; then
    required="$required libxkbcommon-x11.so.0:libxkbcommon-x11-0 libX11-xcb.so.1:libx11-xcb1
        libxcb-cursor.so.0:libxcb-cursor0 libxcb-icccm.so.4:libxcb-icccm4
        libxcb-image.so.0:libxcb-image0 libxcb-keysyms.so.1:libxcb-keysyms1
        libxcb-randr.so.0:libxcb-randr0 libxcb-render-util.so.0:libxcb-render-util0
        libxcb-shape.so.0:libxcb-shape0 libxcb-sync.so.1:libxcb-sync1
        libxcb-xfixes.so.0:libxcb-xfixes0 libxcb-xkb.so.1:libxcb-xkb1"
fi

installed=$(PATH="$PATH:/sbin:/usr/sbin" ldconfig -p 2>/dev/null || true)
missing_files="" packages=""
for pair in $required; do
    case "$installed" in
        *"${pair%:*} "*) ;;
        *) missing_files="$missing_files ${pair%:*}" packages="$packages ${pair#*:}" ;;
    esac
done
if [ -z "$(find /usr/share/fonts -name '*.[ot]tf' 2>/dev/null | head -n 1)" ]; then
    missing_files="$missing_files a-font" packages="$packages fonts-dejavu-core"
fi
[ -n "$packages" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Qt may not start without these. Install the packages that provide them:$missing_files" >&2
    exit 0
fi

# Releases since 2024 have renamed two of the packages.
if dpkg-query --show 'libapt-pkg*t64' 'libssl*t64' 2>/dev/null | grep -q t64; then
    packages=$(echo "$packages" | sed 's/libasound2/&t64/; s/libglib2.0-0/&t64/')
fi

if [ "$(id -u)" = 0 ]; then
    as_root=env
elif sudo -n true 2>/dev/null; then
    as_root="sudo env"
else
    echo "Qt needs some system libraries. Run this, then try again:" >&2
    echo "    sudo apt-get update && sudo apt-get install$packages" >&2
    exit 1
fi
echo "Installing the system libraries that Qt needs:$packages"
$as_root apt-get update -qq || true
# shellcheck disable=SC2086
$as_root DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $packages
