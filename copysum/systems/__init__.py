"""What writes summaries. `kinds` lists the kinds, and `system` says what each must do."""
