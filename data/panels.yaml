# The panels for a user who gives none. A study keeps the panel that it began with.

# Settings for every hosted judge. Reasoning tokens count against max_tokens. Several providers reason at a medium
# effort unless told, and a reply can take many minutes, in which a quiet connection may be dropped.
hosted:
  params: {max_tokens: 32000, reasoning_effort: high}
  stream: true

# Families in order of preference. Each takes its first route for which a key is set. A family's
# first model joins the panel; the others fill it up when fewer than four families can be reached.
# A test checks every name against litellm's list of models.
families:
  OpenAI:
    - keys: [OPENAI_API_KEY]
      models: [openai/gpt-6.2-sol, openai/gpt-6.2-astra, openai/gpt-6.1-terra, openai/gpt-5.6-sol]
    - keys: [OPENROUTER_API_KEY]
      models: [openrouter/openai/gpt-6.2-sol]
  Anthropic:
    - keys: [ANTHROPIC_API_KEY]
      models:
        [anthropic/claude-opus-5-5, anthropic/claude-sonnet-5-5, anthropic/claude-fable-5-2, anthropic/claude-opus-5]
    - keys: [OPENROUTER_API_KEY]
      models: [openrouter/anthropic/claude-fable-5.2]
  Google:
    - keys: [GEMINI_API_KEY, GOOGLE_API_KEY]
      models: [gemini/gemini-4-carbon, gemini/gemini-4-neon, gemini/gemini-4-hydrogen, gemini/gemini-3.8-flash]
    - keys: [OPENROUTER_API_KEY]
      models: [openrouter/google/gemini-4-hydrogen]
  DeepSeek:
    - keys: [DEEPSEEK_API_KEY]
      models: [deepseek/deepseek-v4-pro, deepseek/deepseek-flash]
    - keys: [OPENROUTER_API_KEY]
      models: [openrouter/deepseek/deepseek-v4-pro]
  xAI:
    - keys: [XAI_API_KEY]
      models: [xai/grok-4.7, xai/grok-4.6, xai/grok-4.5, xai/grok-4.3]
  Moonshot:
    - keys: [MOONSHOT_API_KEY]
      models: [moonshot/kimi-k3.1-pro, moonshot/kimi-k3, moonshot/kimi-k2.6]
  Z.ai:
    - keys: [ZAI_API_KEY]
      models: [zai/glm-5.3, zai/glm-5.2, zai/glm-5.1]
  Mistral:
    - keys: [MISTRAL_API_KEY]
      models: [mistral/mistral-large-4, mistral/mistral-medium-latest, mistral/mistral-small-latest]

# With no key at all. These show how the tool works; they are far too small to judge mathematics.
# Three judges have the smaller model, which takes a third as long, so that two cores finish together.
embedded:
  - name: smol-360m
    model: local/HuggingFaceTB/SmolLM2-360M-Instruct
    params: {max_tokens: 900, temperature: 0.5, seed: 1}
  - name: smol-135m-a
    model: local/HuggingFaceTB/SmolLM2-135M-Instruct
    params: {max_tokens: 900, temperature: 0.3, seed: 1}
  - name: smol-135m-b
    model: local/HuggingFaceTB/SmolLM2-135M-Instruct
    params: {max_tokens: 900, temperature: 0.6, seed: 2}
  - name: smol-135m-c
    model: local/HuggingFaceTB/SmolLM2-135M-Instruct
    params: {max_tokens: 900, temperature: 0.9, seed: 3}
