"""What runs inside the peers' own environments. Nothing here imports copysum."""
