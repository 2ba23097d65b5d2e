"""Gets a reply for each request that the store lacks, and saves it there."""
