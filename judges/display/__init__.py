"""What a person sees on a terminal or in a notebook while a job runs."""
