"""Calling a language model: `providers` builds it, `connection` limits each call, and `model` parses the replies.

To add a provider, write a function in `providers.py` that builds its LangChain chat model, and add a `ModelProvider` to
`PROVIDERS` there. Name it in the error message of `choose_model`, and give it an extra of the same name in
pyproject.toml that installs `langchain_NAME`. A server that speaks OpenAI's API needs no code: the user sets
`OPENAI_BASE_URL`.
"""
