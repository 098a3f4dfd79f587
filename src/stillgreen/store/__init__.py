"""What stillgreen keeps on disk."""
