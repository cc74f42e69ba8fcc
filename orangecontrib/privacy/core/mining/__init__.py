"""Mining of frequent itemsets and association rules."""
