"""Training and evaluation data: COCO instances, OPA and MureCom."""
