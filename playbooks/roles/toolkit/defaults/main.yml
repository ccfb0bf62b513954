---
toolkit_containerd_socket: /run/containerd/containerd.sock
toolkit_containerd_config: /etc/containerd/config.toml
toolkit_ctr: ctr
# True where no Node Feature Discovery will tell the operator that this node has a GPU.
toolkit_label_node: false
