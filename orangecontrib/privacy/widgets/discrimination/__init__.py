"""The controls, table and plot of Find Discrimination."""
