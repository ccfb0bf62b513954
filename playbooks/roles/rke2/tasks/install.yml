---
# Each step that changes the host runs in the work folder. The uninstaller takes that folder away
# and ends what runs in it, so the steps of a killed run cannot outlast its claim.
- name: Download RKE2's installer
  ansible.builtin.raw: >-
    cd {{ rke2_work | quote }} && if command -v curl >/dev/null;
    then curl -fsSL --connect-timeout 20 --retry 3 -o install.sh {{ rke2_installer_url | quote }};
    else wget -nv -T 20 -t 4 -O install.sh {{ rke2_installer_url | quote }}; fi
  changed_when: true
  when: rke2_installer_url | length > 0

- name: Uninstall the RKE2 that is taken over
  ansible.builtin.script:
    cmd: uninstall.sh take-over {{ rke2_cluster | quote }} {{ rke2_emulated_mark | quote }}
  changed_when: true
  when: rke2_take_over

# The mark says that this RKE2 is ours. RKE2's uninstaller removes it with the rest.
- name: Mark and configure RKE2
  ansible.builtin.raw: >-
    cd {{ rke2_work | quote }} && umask 022 && touch ../touched && mkdir -p /etc/rancher/rke2
    && touch /etc/rancher/rke2/.{{ rke2_cluster | quote }}
    && install -m 600 etc/* /etc/rancher/rke2/ && rm -r etc
  changed_when: true

- name: Run RKE2's installer
  ansible.builtin.raw: >-
    cd {{ rke2_work | quote }} && umask 022 && mkdir -p tmp
    && env TMPDIR="$PWD/tmp" {{ rke2_installer_settings | map('quote') | join(' ') }} sh install.sh
    && if [ -d images ]; then mkdir -p /var/lib/rancher/rke2/agent/images
    && mv images/* /var/lib/rancher/rke2/agent/images/; fi
  changed_when: true

# Starting blocks until the cluster is up, for ever if need be, so the harness does the waiting.
- name: Start RKE2, if it is the version that was asked for
  ansible.builtin.raw: >-
    cd {{ rke2_work | quote }} && wanted={{ rke2_version | quote }}
    && found=$(PATH="$PATH:/usr/local/bin:/opt/rke2/bin" rke2 --version | sed -n '1s/^rke2 version \([^ ]*\).*/\1/p')
    && if [ "${wanted:-$found}" != "$found" ];
    then echo "RKE2 $wanted was asked for, but ${found:-none} was installed" >&2; exit 1; fi
    && systemctl enable --quiet {{ rke2_unit | quote }}
    && systemctl start --no-block {{ rke2_unit | quote }}
  changed_when: true
