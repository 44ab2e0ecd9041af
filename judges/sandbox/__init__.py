"""The only place where untrusted code runs."""
