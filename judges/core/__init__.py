"""What every layer shares: records, errors, protocols, and the keys that say what a review depends on."""
