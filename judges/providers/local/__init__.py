"""Open models served by llama.cpp on this machine."""
