"""The steps that need judgement, done by built-in logic or by a language model behind one interface.

`judgement` has the interface and the built-in logic. `model_judgement` does each step with a model, through
`repository_reader`, `lead`, `researcher`, `critic` and `conclusion`. `verification` and `facts` check what a model
writes against its evidence. The prompts are files in `configs/data/prompts`.

To add a model provider, add an entry to `PROVIDERS` in `models/providers.py`.
"""
