"""Discrimination discovery, after Pedreschi, Ruggieri and Turini (2008, 2009)."""
