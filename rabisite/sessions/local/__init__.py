"""What an agent on a machine implements, and the values that it takes and returns. None of it uses the database."""
