"""litellm, loaded late and set to stay offline and quiet."""

import logging
import os
import sys
import warnings
from functools import cache
from typing import Any


@cache
def litellm() -> Any:
    """The module. Importing it takes seconds, so only a run that needs it calls this."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # Or it takes keys from any .env that it finds.
    os.environ.setdefault("AIOHTTP_SO_KEEPALIVE", "True")  # For the providers that do not use our session.
    is_ours = "litellm" not in sys.modules
    import litellm

    litellm.suppress_debug_info = True
    warnings.filterwarnings("ignore", "Items? .* using the `ReadOnly` qualifier")  # About litellm's own types.
    warnings.filterwarnings("ignore", "Pydantic serializer warnings")  # For each odd field of a response.
    if is_ours and "LITELLM_LOG" not in os.environ:  # Its log can quote a key; failures reach users through us.
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm
