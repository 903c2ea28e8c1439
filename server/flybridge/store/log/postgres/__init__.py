"""The log in PostgreSQL, for a board that several machines share. Only this package imports psycopg."""
