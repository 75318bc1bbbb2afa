"""Few-shot finetuning, calibrator pretraining and the miniature, on one training loop."""
