#!/bin/sh
# The double of RKE2's installer: its tar method, steered by the same variables. It has no default
# URL, so it can reach only the site that a test names.
set -eu
fetched=$(mktemp -d)
trap 'rm -rf "$fetched"' EXIT
tarball=rke2.linux-amd64.tar.gz

source=${INSTALL_RKE2_ARTIFACT_PATH:-$fetched}
if [ "$source" = "$fetched" ]; then
    version=${INSTALL_RKE2_VERSION:-}
    if [ -z "$version" ]; then
        version=$(curl -fsSL -o /dev/null -w '%{url_effective}' \
            "$INSTALL_RKE2_CHANNEL_URL/${INSTALL_RKE2_CHANNEL:-stable}")
    fi
    release=$INSTALL_RKE2_ARTIFACT_URL/$(echo "${version##*/}" | sed 's/+/%2B/')
    for file in $tarball sha256sum-amd64.txt; do curl -fsSL -o "$source/$file" "$release/$file"; done
fi
if ! (cd "$source" && grep -F $tarball sha256sum-amd64.txt | sha256sum --check --status); then
    echo "[ERROR] the sha256 of $tarball does not match" >&2
    exit 1
fi
tar -xzf "$source/$tarball" -C /usr/local
systemctl daemon-reload
