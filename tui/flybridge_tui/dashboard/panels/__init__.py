"""The panels. Each turns a picture of the board into lines, and knows no other panel."""
