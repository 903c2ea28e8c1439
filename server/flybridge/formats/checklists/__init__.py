"""Reading a Markdown plan: its `outline`, what each line's `markers` say, the `numbering`, and the `order`."""
