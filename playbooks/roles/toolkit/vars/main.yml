---
toolkit_nvidia_repository:
  url: "{{ toolkit_nvidia_url }}/stable/deb/$(ARCH)"
  suite: /
  key_urls: ["{{ toolkit_nvidia_url }}/gpgkey"]
