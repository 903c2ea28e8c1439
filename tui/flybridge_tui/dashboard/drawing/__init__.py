"""Styled lines of text, and the colours and glyphs in them."""
