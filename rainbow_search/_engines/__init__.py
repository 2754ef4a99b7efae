"""Tables that stay in their engine. narwhals writes the queries, and a file per engine adds what it lacks."""
