"""A sweep's report: its tables, plots and page."""
