"""k-anonymity by full-domain generalisation and suppression (Sweeney 2002)."""
