"""The wide table: models by benchmarks, with each model's average and the ranks."""
