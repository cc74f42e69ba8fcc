"""Transactions, itemsets, counting and column classification."""
