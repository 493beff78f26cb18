"""Back ends, the host, and device leases."""
