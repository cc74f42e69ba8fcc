"""Randomization of baskets, and support estimation from them (Evfimievski et al. 2002)."""
