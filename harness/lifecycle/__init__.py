"""Plans the cells, leases a cluster for each, and runs its steps."""
