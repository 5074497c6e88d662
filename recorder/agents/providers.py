"""The environment variables that hold each model provider's credentials."""

import re

_IRREGULAR = {
    "amazon-bedrock": "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK",
    "anthropic": "ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN",
    "azure": "AZURE_OPENAI_API_KEY",
    "cloudflare-ai-gateway": "CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY",
    "cloudflare-workers-ai": "CLOUDFLARE_API_KEY",
    "fireworks-ai": "FIREWORKS_API_KEY",
    "github-copilot": "GITHUB_TOKEN COPILOT_GITHUB_TOKEN",
    "google": "GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
    "google-vertex": "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_API_KEY GOOGLE_CLOUD_API_KEY",
    "huggingface": "HF_TOKEN",
    "kimi-coding": "KIMI_API_KEY",
    "moonshotai": "MOONSHOT_API_KEY",
    "togetherai": "TOGETHER_API_KEY",
    "vercel": "AI_GATEWAY_API_KEY",
    "zai": "ZHIPU_API_KEY",
}
_OTHER_NAMES = {
    "azure-openai-responses": "azure",
    "bedrock": "amazon-bedrock",
    "gemini": "google",
    "google-vertex-anthropic": "google-vertex",
    "moonshotai-cn": "moonshotai",
    "openai-compatible": "openai",
    "openai-native": "openai",
    "opencode-go": "opencode",
    "vercel-ai-gateway": "vercel",
    "vertex": "google-vertex",
    "vertex-ai": "google-vertex",
    "zai-coding-plan": "zai",
}
# For a model that is named without its provider.
_FAMILIES = {
    "anthropic": r"claude|sonnet|opus|haiku",
    "openai": r"gpt|o\d|4o",
    "google": r"gemini|flash",
    "deepseek": r"deepseek|r1",
    "xai": r"grok",
}


def provider_credentials(model: str | None) -> set[str]:
    """For a model named `provider/name`, or one of a well-known family."""
    provider, slash, _ = (model or "").lower().partition("/")
    if not slash:
        provider = next((name for name, family in _FAMILIES.items() if re.match(family, provider)), provider)
    if not provider:
        return set()
    provider = provider.replace("_", "-")
    provider = _OTHER_NAMES.get(provider, provider)
    return {f"{provider.upper().replace('-', '_')}_API_KEY", *_IRREGULAR.get(provider, "").split()}
