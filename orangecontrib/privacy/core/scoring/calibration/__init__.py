"""Selection of the combination function that best predicts respondents' ratings of rules."""
