"""Reading corpora, and drawing their splits and subsets."""
