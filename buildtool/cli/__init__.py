"""Arguments, settings, and drawing events on a terminal. The only place that prints."""
