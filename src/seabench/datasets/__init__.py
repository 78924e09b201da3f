"""Statistics, conversions, splits, label audits and band merging."""
