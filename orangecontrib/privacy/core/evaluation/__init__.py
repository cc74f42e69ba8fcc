"""What a release still shows and what it cost, judged from the two tables alone."""
