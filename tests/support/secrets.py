"""Made-up credentials of the common kinds, joined here so that no file holds one."""

BODY = "Zq7Lw2Xk9Vb4Nc8Rt5Yh3Jm6Pd1Fg0Sa"


def _key(prefix, length, body=BODY):
    """Return a made-up credential: `prefix`, then `length` characters of `body`."""
    return prefix + (body * 4)[:length]


TOKENS = {
    "aws": _key("AKIA", 16, BODY.upper()),
    "google": _key("AIza", 35),
    "github": _key("ghp" + "_", 36),
    "github fine-grained": _key("github_pat" + "_", 60),
    "gitlab": _key("glpat" + "-", 20),
    "slack": _key("xoxb" + "-1234567890-", 24),
    "openai": _key("sk-" + "proj-", 48),
    "anthropic": _key("sk-" + "ant-api03-", 80),
    "stripe": _key("sk_" + "live_", 24),
    "stripe webhook": _key("whsec" + "_", 32),
    "npm": _key("npm" + "_", 36),
    "hugging face": _key("hf" + "_", 34),
    "sendgrid": _key("SG" + ".", 22) + _key(".", 43),
    "jwt": _key("eyJ", 20) + _key(".eyJ", 30) + _key(".", 40),
}
PRIVATE_KEY = f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{BODY * 2}\n{BODY}==\n-----END RSA PRIVATE {'KEY'}-----"


def leaks(data):
    """Return whether the start of a planted credential's body is in `data`, in any letter case."""
    return BODY[:12].lower().encode() in (data.encode() if isinstance(data, str) else data).lower()
