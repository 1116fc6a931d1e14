"""Reading, preparing and versioning text."""
