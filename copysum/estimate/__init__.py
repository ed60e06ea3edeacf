"""What runs will take: each kind's `Cost`, times the corpus's sizes, at a machine's rates."""
