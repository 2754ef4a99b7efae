"""An encoding as look-up tables and a query that joins them."""
