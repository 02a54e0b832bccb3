"""Reading, following and finding transcripts."""
