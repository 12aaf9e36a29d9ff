"""The web app to which Aegra, a self-hosted LangGraph server, adds its routes."""

from aegra_api.config import load_auth_config, load_http_config
from aegra_api.core.auth_middleware import get_auth_backend
from fastapi import FastAPI

from configs.errors import InputError
from graphs.blueprint.hosted.gates import MaskedInput, NoOtherSites, NoStateUpdates

# Left to itself, Aegra logs the cause and then serves everyone.
if load_auth_config() and get_auth_backend().auth_instance is None:
    raise InputError("authentication is configured but could not be loaded; the log above says why")

app = FastAPI(title="Blueprint")
app.add_middleware(MaskedInput)
app.add_middleware(NoStateUpdates)
app.add_middleware(NoOtherSites, origins=((load_http_config() or {}).get("cors") or {}).get("allow_origins", []))
