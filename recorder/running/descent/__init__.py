"""Sessions that start from another: reruns and forks."""
