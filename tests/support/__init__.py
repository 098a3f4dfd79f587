"""What the tests share: writers of transcripts, drivers of hosts, and scripted servers."""
