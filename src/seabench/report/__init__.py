"""Terminal tables, plots, overlays and HTML reports."""
