"""The seeds that nlq's own commands give to episodes."""

_MASK = 2**64 - 1
_PARITY = 0x1BD11BDAA9FC1A22
_ROTATIONS = (16, 42, 12, 31, 16, 32, 24, 21)


def episode_seeds(seed: int, count: int) -> list[int]:
    """Those of `nlq evaluate --seed SEED --episodes COUNT`."""
    return [_threefry((seed, _MASK), episode) for episode in range(count)]


def _threefry(key: tuple[int, int], counter: int) -> int:
    """The first word of Threefry-2x64-20, as DeriveSeed in common/random.cc."""
    keys = (*key, _PARITY ^ key[0] ^ key[1])
    a, b = (counter + keys[0]) & _MASK, keys[1]
    for injection in range(1, 6):
        for turn in range(4 * injection - 4, 4 * injection):
            bits = _ROTATIONS[turn % 8]
            a = (a + b) & _MASK
            b = ((b << bits | b >> 64 - bits) & _MASK) ^ a
        a = (a + keys[injection % 3]) & _MASK
        b = (b + keys[(injection + 1) % 3] + injection) & _MASK
    return a
