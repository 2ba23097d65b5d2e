"""Send requests one by one, and store each reply as it comes."""
