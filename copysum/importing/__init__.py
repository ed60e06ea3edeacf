"""Models that other toolkits trained."""
