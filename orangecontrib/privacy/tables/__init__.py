"""The one place where Orange tables and files meet the core."""
