"""What is shown, as a list of blocks. `terminal`, `markdown` and `latex` each write any such list."""
