"""The steps that need judgement, by rules or by a model, behind one interface."""
