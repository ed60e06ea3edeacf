"""Any encoder-decoder of the Hugging Face hub as a summarizer, fine-tuned or as it comes."""
