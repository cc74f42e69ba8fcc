"""Two-party mining of vertically partitioned data. doc/joint-mining.md has the protocol."""
