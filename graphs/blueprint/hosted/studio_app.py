"""What `langgraph dev` adds its routes to."""

import os

from starlette.applications import Starlette

from graphs.blueprint.hosted.gates import MaskedInput, NoOtherSites

app = Starlette()
app.add_middleware(MaskedInput)
app.add_middleware(NoOtherSites, origins=os.environ.get("CORS_ALLOW_ORIGINS", "").replace(",", " ").split())
