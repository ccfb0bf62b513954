---
helm_release_name: "{{ undef('the name of the release') }}"
helm_release_namespace: "{{ undef('its namespace') }}"
helm_release_chart: "{{ undef('the path of a chart, packed or not') }}"
helm_release_values_file: "{{ undef('the path of the whole values file') }}"
# reset, reuse or reset-then-reuse
helm_release_values_mode: reset
# False leaves the CRDs to the chart's own hook.
helm_release_apply_crds: true
# A revision to go back to, in place of an upgrade. Newer CRDs then stay.
helm_release_revision: 0
