"""What each analysis returns, and how that reads as tables and charts. Nothing is computed here."""
