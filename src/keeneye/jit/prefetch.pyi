def prefetch(address: int) -> None:
    """Starts to fetch one cache line. It changes no result, and any address is safe."""
