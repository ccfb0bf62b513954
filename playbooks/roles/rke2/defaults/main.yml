---
rke2_action: "{{ undef('install or uninstall') }}"
rke2_cluster: "{{ undef('the name of the cluster that has claimed the hosts') }}"
rke2_work: "{{ undef('the folder, inside the claim, with the files to install') }}"
rke2_emulated_mark: "{{ undef('the text in every file of the emulated GPU') }}"
rke2_unit: rke2-server
# Empty where a channel or the artifacts decide.
rke2_version: ""
rke2_take_over: false
# Empty where install.sh is among the files.
rke2_installer_url: ""
rke2_installer_settings: []
