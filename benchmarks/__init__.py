"""Times us and the peers in the same run. Linux only, since memory is read from /proc."""
