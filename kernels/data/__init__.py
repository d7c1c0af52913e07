"""Drawing, transforming and scoring rows."""
