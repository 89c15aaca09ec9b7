"""Running per-scene work: the feature cache, threads and clusters."""
